// From a file to a shipped bundle, without the command line.
import { createHash } from "node:crypto";

import { expect } from "@playwright/test";
import { unzipSync } from "fflate";

import { EXAMPLE } from "./daemon";
import { card, grouped, rows, test } from "./fixtures";
import { download, drop, field, shownJob, submit, unfoldAll } from "./form";

interface Job {
  spec: { model: object; source?: object };
  artifacts: { name: string; blob: { sha256: string } }[];
  report: { misfit: { shortfalls: { needed_bytes: string }[] } };
}

test("a misfit is mended with one click, and ships as a bundle @both", async ({ page, daemon }) => {
  const misfit = await daemon.run(EXAMPLE, {
    model_name: "tight",
    source: { branch: "main", commit: "1111111" },
    options: { memory: { capacities: [{ region: "slow", capacity_bytes: 2048 }] } },
  });
  const before = await daemon.call<Job>("GetJob", { id: misfit });
  const needed = grouped(before.report.misfit.shortfalls[0]?.needed_bytes);
  await page.goto(`/jobs/${misfit}`);
  await expect(card(page, "Short of slow")).toContainText(`needs ${needed} B, and has 2,048 B`);
  await expect(rows(page, "Largest in slow").first()).toContainText(/\d B$/);
  await expect(card(page, "Region slow")).toContainText("Capacity 2 KiB");
  await expect(page.getByRole("alert")).not.toContainText(/\d{4}|--/);

  await rows(page, "Remedies").filter({ hasText: "Fits" }).first().getByRole("button").click();
  const mended = await shownJob(page, misfit);
  await expect(card(page, "Accuracy")).toContainText("Outputs match");
  const { spec } = await daemon.call<Job>("GetJob", { id: mended });
  expect(spec.model).toEqual(before.spec.model);
  expect(spec.source).toBeUndefined();

  await page.getByRole("button", { name: "Download" }).click();
  await page.getByRole("button", { name: "Make a C bundle" }).click();
  const id = await shownJob(page, mended);
  const zipped = Object.entries(unzipSync(await download(page, "tight.zip")));
  const { artifacts } = await daemon.call<Job>("GetJob", { id });
  const bundle = artifacts.filter(({ name }) => name.startsWith("c/"));
  expect(bundle.map(({ name }) => name)).toContain("c/lib/libpaddock.a");
  expect(
    zipped.map(([name, bytes]) => [name, createHash("sha256").update(bytes).digest("hex")]),
  ).toEqual(bundle.map(({ name, blob }) => [name, blob.sha256]));

  await page.goto("/trends?model=tight&branch=main");
  await expect(rows(page, "Jobs")).toContainText([/1111111.*Does not fit/]);
});

test("an accuracy failure is mended with one click", async ({ page, daemon, model }) => {
  const inputs = await daemon.upload(model("calibration.npz"));
  const badlyCalibrated = { inputs, calibration: await daemon.upload(model("faint.npz")) };
  const tooNarrow = {
    calibration: inputs,
    options: { quantize: { precision: "INT8", min_sqnr_db: 45 } },
  };
  for (const spec of [badlyCalibrated, tooNarrow]) {
    const failed = await daemon.run(model("float.pt2"), { action: "COMPILE", ...spec });
    await page.goto(`/jobs/${failed}`);
    await expect(page.getByRole("alert")).toContainText("Paddock tried that, and it passes");
    await page.getByRole("button", { name: "Apply the remedy" }).click();
    await shownJob(page, failed);
    await expect(page.getByText("PASS (with caveats): compiled, not run")).toBeVisible();
  }
});

test("a remedy that needs inputs is not offered without them", async ({ page, daemon, model }) => {
  const failed = await daemon.run(model("float.pt2"), {
    action: "COMPILE",
    calibration: await daemon.upload(model("faint.npz")),
    inputs: await daemon.upload(model("calibration.npz")),
  });
  await page.route("**/GetJob", async (route) => {
    const job = (await (await route.fetch()).json()) as Job;
    await route.fulfill({ json: { ...job, spec: { ...job.spec, inputs: undefined } } });
  });
  await page.goto(`/jobs/${failed}`);
  await expect(page.getByRole("alert")).toContainText("such as the inputs themselves");
  await expect(page.getByRole("button", { name: "Apply the remedy" })).toHaveCount(0);
});

test("the form's capacity holds on all boards, and a misfit there finds remedies", async ({
  page,
}) => {
  await page.goto("/jobs");
  await drop(page, ["cramped.pt2", EXAMPLE]);
  await field(page, "target").selectOption("all");
  await field(page, "action").selectOption("COMPILE");
  await unfoldAll(page);
  await field(page, "region").fill("slow=64");
  await submit(page);
  const board = rows(page, "Boards").filter({ hasText: "nrf52840-dk" });
  await expect(board).toContainText("short of slow");

  await board.getByRole("link").click();
  await page.getByRole("button", { name: "Look for remedies" }).click();
  await expect(
    rows(page, "Remedies").filter({ hasText: "without “Capacity”" }).first(),
  ).toBeVisible();
});

test("boards stand side by side, the fastest first", async ({ page, daemon }) => {
  const { targets } = await daemon.call<{ targets: { name: string; is_board: boolean }[] }>(
    "ListTargets",
  );
  const boards = targets.filter(({ is_board }) => is_board).map(({ name }) => name);
  await page.goto("/jobs");
  await drop(page, ["everywhere.pt2", EXAMPLE]);
  await expect(field(page, "target")).toContainText("nrf52840-dk: cortex-m4, 256 KiB RAM, 1 MiB");
  await field(page, "target").selectOption("all");
  await submit(page);

  await expect(card(page, "everywhere")).toContainText(
    `Passes on ${boards.length} of ${boards.length} boards`,
  );
  const shown = rows(page, "Boards");
  expect((await shown.getByRole("link").allInnerTexts()).sort()).toEqual(boards.sort());
  await expect(shown.filter({ hasText: "nrf52840-dk" })).toContainText(/at 64 MHz.*of 256 KiB/);
  const times = (await shown.locator("td:nth-child(3)").allInnerTexts()).map(
    (text) => Number.parseFloat(text.replace("over ", "")) / (text.includes("µs") ? 1000 : 1),
  );
  expect(times).toEqual(times.toSorted((a, b) => a - b));
});
