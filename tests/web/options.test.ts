// The form has every job option, and means by it what the command line does.
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";

import { expect } from "@playwright/test";

import { EXAMPLE, ROOT } from "./daemon";
import { card, test } from "./fixtures";
import { drop, field, fileInput, openForm, shownJob, submit, unfoldAll } from "./form";

test("the form has a field for every declared option", async ({ page }) => {
  const declared = JSON.parse(
    readFileSync(path.join(ROOT, "client/web/generated/options.json"), "utf8"),
  ) as { name: string; commandLineOnly: boolean }[];
  await openForm(page);
  await unfoldAll(page);
  const fields = await page
    .locator("dialog [name]")
    .evaluateAll((all) => all.map((each) => each.getAttribute("name")));
  const wanted = declared.filter(({ commandLineOnly }) => !commandLineOnly).map(({ name }) => name);
  expect(wanted).toContain("branch");
  expect(wanted.filter((name) => !fields.includes(name))).toEqual([]);
});

test("the form's options reach the job, and its failure names a field", async ({
  page,
  daemon,
}) => {
  await page.goto("/jobs");
  await drop(page, ["options.pt2", EXAMPLE]);
  await unfoldAll(page);
  await page.getByLabel("Disabled savings").fill("in-place");
  await page.getByLabel("Caller owns output memory").check();
  await page.getByLabel("I/O type").selectOption("int8");
  await field(page, "branch").fill("by-hand");
  await page.getByLabel("Calls on the target").fill("all");
  for (const [label, wrong, complaint, right] of [
    ["Capacity of slow bytes", "1e30", "“1e30” is too large", "1KiB"],
    ["Budgets", "top1=0.9", "Budgets: “0.9” is not written like 2%", "cycles=2M\nlatency = 2.5ms"],
    ["Priority", "1e30", "is not a whole number from −1,000,000 to 1,000,000", "-3"],
  ] as const) {
    await page.getByLabel(label).fill(wrong);
    await submit(page);
    await expect(page.getByRole("alert")).toContainText(complaint);
    await page.getByLabel(label).fill(right);
  }
  await submit(page);
  const id = await shownJob(page);
  expect(await daemon.call("GetJob", { id })).toMatchObject({
    spec: {
      priority: -3,
      target_calls: 1000000,
      source: { branch: "by-hand" },
      budgets: [
        { name: "cycles", limit: "2000000" },
        { name: "latency", limit: "2500000" },
      ],
      options: { io: "INT8", memory: { unplanned_outputs: true, disabled_savings: ["IN_PLACE"] } },
    },
  });

  const advice = /“Capacity of slow” \(([\d,]+ B)\)/;
  await expect(card(page, "Remedies")).toContainText(advice);
  const [, size = ""] = advice.exec(await card(page, "Remedies").innerText()) ?? [];
  await page.getByRole("button", { name: "Change options" }).click();
  await page.getByLabel("Capacity of slow bytes").fill(size);
  await submit(page);
  await shownJob(page, id);
  await expect(card(page, "Memory")).toContainText("Fits");
});

test("a job's options and files come back to the form as they were", async ({
  page,
  daemon,
  model,
}) => {
  const first = await daemon.run(model("float.pt2"), {
    action: "COMPILE",
    calibration: await daemon.upload(model("calibration.npz")),
    model_name: "again",
    priority: -7,
    budgets: [
      { name: "flash", limit: 100_001 },
      { name: "slow", limit: 65536 },
      { name: "latency", limit: 2_500_001 },
      { name: "top1", limit: 923_456 },
    ],
    options: {
      target_file: JSON.stringify({ extends: "cortex-m4", name: "mine" }),
      io: "INT8",
      emit_c: true,
      tosa_dev_mode: false,
      shapes: [{ input: "x", dimensions: [1, 3, 16, 16] }],
      memory: {
        capacities: [{ region: "fast", capacity_bytes: 0 }],
        placements: [{ pattern: "conv*", region: "slow", offset: 0 }],
        bars: [{ op: "ADD", region: "fast" }],
        disabled_savings: ["IN_PLACE", "FUSE"],
      },
      quantize: {
        ranges: "MIN_MAX",
        min_sqnr_db: 0,
        module_precisions: [{ pattern: "head.*", precision: "FLOAT" }],
      },
    },
  });
  await page.goto(`/jobs/${first}`);
  await page.getByRole("button", { name: "Change options" }).click();
  await submit(page);
  const specOf = async (id: string) => (await daemon.call<{ spec: object }>("GetJob", { id })).spec;
  expect(await specOf(await shownJob(page, first))).toEqual(await specOf(first));
});

test("a file takes the place of the field that it contradicts", async ({ page, model }) => {
  await page.goto("/jobs");
  await drop(page, model("float.pt2"));
  await unfoldAll(page);
  await field(page, "random-calibration").check();
  await drop(page, model("calibration.npz"));
  await fileInput(page, "target-file").setInputFiles({
    name: "mine.json",
    mimeType: "application/json",
    buffer: Buffer.from(JSON.stringify({ extends: "cortex-m4", name: "mine" })),
  });
  await expect(field(page, "random-calibration")).not.toBeChecked();
  await submit(page);
  await expect(card(page, "Accuracy")).toContainText("signal to noise");
  await expect(page.getByText("mine", { exact: true })).toBeVisible();
});

test("a capacity does not outlive its target", async ({ page }) => {
  await page.goto("/jobs");
  await drop(page, ["moved.pt2", EXAMPLE]);
  const section = page.getByText("Name, limits and budget");
  await section.click();
  await page.getByLabel("Capacity of slow bytes").fill("200KiB");
  await section.click();
  await expect(section).toContainText("1 set");
  await field(page, "target").selectOption("nrf52840-dk");
  await submit(page);
  await expect(card(page, "Memory")).toContainText("of 256 KiB");
});

test("a report is a baseline, and its advice names no flag", async ({
  page,
  daemon,
  newFolder,
}) => {
  const id = await daemon.run(EXAMPLE, { options: { io: "INT8" } });
  const file = path.join(newFolder(), "report.json");
  writeFileSync(
    file,
    JSON.stringify((await daemon.call<{ report: object }>("GetJob", { id })).report),
  );
  await openForm(page);
  await unfoldAll(page);
  await fileInput(page, "model").setInputFiles(EXAMPLE);
  await fileInput(page, "baseline").setInputFiles(file);
  await page.getByLabel("Allowed regression").fill("0");
  await submit(page);
  await expect(page.getByRole("alert")).toContainText("download report.json, and use that");
  await expect(page.getByRole("button", { name: "Accept…" })).toHaveCount(0);
});
