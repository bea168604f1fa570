import { writeFileSync } from "node:fs";
import path from "node:path";

import { expect, type Page } from "@playwright/test";

import { EXAMPLE } from "./daemon";
import { card, MARKUP, openView, rows, test } from "./fixtures";
import { download, fileInput } from "./form";

/** Just inside the bottom of a memory map, where the lowest buffer of a step lies. */
async function pointAtAddressZero(page: Page, across: number): Promise<void> {
  const map = page.getByRole("img", { name: "Memory map of slow" });
  const width = (await map.boundingBox())?.width ?? 0;
  await map.hover({ position: { x: across * width, y: 239 } });
}

test("a layer that is selected in one view is selected in all", async ({ page, daemon }) => {
  const memory = { capacities: [{ region: "slow", capacity_bytes: 32768 }] };
  await page.goto(`/jobs/${await daemon.run(EXAMPLE, { options: { memory } })}`);
  const selection = card(page, "Selected layer");

  await page.getByRole("button", { name: "Step" }).dblclick();
  await expect(rows(page, "Layers").first()).toContainText("QUANTIZE");
  await rows(page, "Layers").filter({ hasText: "blocks.0.depthwise" }).click();
  await page.keyboard.press("ArrowDown");
  await expect(selection).toContainText("blocks.0.pointwise");
  await expect(card(page, "Timeline").locator(".chosen")).toBeVisible();

  await openView(page, "Memory");
  await expect(card(page, "Region slow")).toContainText("Capacity 32 KiB");
  await expect(card(page, "Region slow")).toContainText("Lower bound");
  await expect(card(page, "Buffers")).toContainText("in use at step 3");
  await pointAtAddressZero(page, 0.4);
  await expect(page.getByRole("tooltip")).toContainText(/conv2d.*model\.py:\d+/);

  await openView(page, "Graph");
  await expect(page.locator(".node:has(.chosen)")).toContainText("blocks.0.pointwise");
  // Two edges in and two out, for each block has a residual.
  await expect(page.locator(".edge.near")).toHaveCount(4);
  await page.locator(".node").filter({ hasText: "head" }).click();

  await page.reload();
  await openView(page, "Layers");
  await expect(page.getByRole("row", { selected: true })).toContainText("head");
});

test("a model that Paddock quantized shows what each layer loses", async ({ page, model }) => {
  await page.goto("/jobs");
  await page.getByRole("button", { name: "Submit a model" }).click();
  await page.getByLabel("Choose or drop").setInputFiles(model("float.pt2"));
  await fileInput(page, "calibration").setInputFiles(model("calibration.npz"));
  await page.getByRole("button", { name: "Submit", exact: true }).click();
  await expect(card(page, "Accuracy")).toContainText(/\d dB signal to noise/);

  await openView(page, "Accuracy");
  await expect(card(page, "Accuracy by layer")).toContainText("Loses the most");
  await rows(page, "Accuracy by layer").last().click();
  await expect(card(page, "Selected layer")).toContainText("CONV2D");
  for (const row of await rows(page, "Accuracy by layer").all()) {
    await row.click();
    await expect(row).toHaveAttribute("aria-selected", "true");
  }
});

test("labels give a confusion matrix, of a thousand classes too", async ({ page, model }) => {
  await page.goto("/jobs");
  await page.getByRole("button", { name: "Submit a model" }).click();
  await page.getByLabel("Choose or drop").setInputFiles(model("classifier.pt2"));
  await fileInput(page, "input").setInputFiles(model("calls.npz"));
  await fileInput(page, "expect-classes").setInputFiles(model("labels.npy"));
  await page.getByLabel("Action").selectOption("COMPILE");
  await page.getByRole("button", { name: "Submit", exact: true }).click();
  await expect(page.getByText("PASS (with caveats): compiled, not run")).toBeVisible();
  await expect(page.getByText("Passed with caveats")).toBeVisible();
  await expect(card(page, "Accuracy")).toContainText("On 600 calls of your inputs");

  await openView(page, "Accuracy");
  const matrix = card(page, "Confusion matrix");
  await expect(matrix).toContainText("of 1,000 classes that occur");
  expect(await matrix.locator("svg .wrong").count()).toBeGreaterThan(550);
  await expect(matrix.getByRole("row")).toHaveCount(13);
});

test("the graph shows each partition, and why it ends", async ({ page, daemon, model }) => {
  const options = { target: "TOSA-1.0+INT" };
  const id = await daemon.run(model("split.pt2"), { action: "COMPILE", options });
  await page.goto(`/jobs/${id}/graph`);
  await expect(card(page, "Graph").getByRole("listitem")).toHaveText([
    "Portable kernel",
    "Partitions 0, 3",
    "Partition 1",
    "Partition 2",
  ]);
  await page.locator(".node").filter({ hasText: "aten::mul" }).last().click();
  await expect(card(page, "Selected layer")).toContainText("MUL of float32 needs +FP");
  await expect(card(page, "Fallbacks").getByRole("button").last()).toHaveAttribute(
    "aria-pressed",
    "true",
  );
});

test("a transpose that was fused away can still be selected", async ({ page, daemon, model }) => {
  await page.goto(`/jobs/${await daemon.run(model("turned.pt2"), { action: "COMPILE" })}/graph`);
  const transposes = card(page, "Transposes").getByRole("button");
  await expect(transposes).toHaveCount(2);
  for (const transpose of await transposes.all()) {
    await transpose.click();
    await expect(transpose).toHaveAttribute("aria-pressed", "true");
    await expect(card(page, "Selected layer")).not.toContainText("Select a layer");
  }
});

test("each method is listed with its cost", async ({ page, daemon, model }) => {
  await page.goto(`/jobs/${await daemon.run(model("methods.pt2"))}`);
  await expect(card(page, "Methods")).toContainText("the layers are for step");
  await expect(rows(page, "Methods")).toHaveText([/^stepfloat32\[1, 8, 4, 6\].*\d/, /^reset.*\d/]);
});

test("an NPU's scratch is in the maps, and a finished program's RAM is unknown", async ({
  page,
  daemon,
  newFolder,
}) => {
  const options = { target: "ethos-u65-256" };
  const id = await daemon.run(EXAMPLE, { action: "COMPILE", options });
  await page.goto(`/jobs/${id}/memory`);
  const scratch = card(page, "Region fast").locator(".mark.scratch");
  expect((await scratch.boundingBox())?.height).toBeGreaterThan(200);

  await page.getByRole("button", { name: "Download" }).click();
  const file = path.join(newFolder(), "finished.pte");
  writeFileSync(file, await download(page, "model.pte"));
  await page.goto(`/jobs/${await daemon.run(file, { options })}`);
  await expect(card(page, "Memory")).toContainText("RAM not known");
  await page.goto("/jobs?model=finished");
  await expect(rows(page, "Jobs")).not.toContainText([/\b0 B/]);
});

test("a thousand layers are all within reach", async ({ page, daemon, model }) => {
  const id = await daemon.run(model("deep.pt2"), { action: "COMPILE" });
  const job = await daemon.call<{ report: { profile: { layers: object[] } } }>("GetJob", { id });
  const last = job.report.profile.layers.length - 1;
  await page.goto(`/jobs/${id}?sort=step`);
  await page.getByRole("grid", { name: "Layers" }).press("End");
  await expect(page.getByRole("row", { selected: true })).toContainText(`${last}`);
  await expect(page.getByRole("row", { selected: true })).toBeInViewport();
  expect(await rows(page, "Layers").count()).toBeLessThan(50);

  await openView(page, "Graph");
  await expect(page.locator(".node:has(.chosen)")).toContainText("DEQUANTIZE");

  await page.goto(`/jobs/${id}?layer=700`);
  await expect(page.getByRole("row", { selected: true })).toBeInViewport();
});

test("names full of markup stay text on every page", async ({ page, daemon, model }) => {
  const spec = { model_name: MARKUP, source: { branch: MARKUP, commit: MARKUP } };
  const id = await daemon.run(model("markup.pt2"), spec);
  const portable = await daemon.run(model("markup.pt2"), {
    ...spec,
    options: { target: "portable" },
  });
  const staysText = async (selector: string) => {
    await expect(page.locator(selector).first()).toContainText(MARKUP);
    await expect(page.locator("main img, main b")).toHaveCount(0);
  };

  const response = await page.goto(`/jobs?q=${encodeURIComponent(MARKUP)}`);
  const policy = response?.headers()["content-security-policy"];
  expect(policy).toContain("default-src 'none'");
  expect(policy).not.toMatch(/unsafe|\*|data:|https?:/);
  await staysText("tbody");

  await page.locator(`a[href$="${id}"]`).click();
  await staysText("h1");
  await expect(page).toHaveTitle(`${MARKUP} · Paddock`);
  await staysText("tbody");
  await openView(page, "Memory");
  await pointAtAddressZero(page, 0.5);
  await staysText("[role=tooltip]");
  await page.getByRole("link", { name: "Trend", exact: true }).click();
  await staysText("tbody");
  await expect(page.getByLabel("Branch")).toHaveValue(MARKUP);

  await page.goto(`/compare?before=${id}&after=${portable}`);
  await staysText("table[aria-label=Layers]");
  await card(page, "After").getByRole("link").click();
  await openView(page, "Graph");
  await staysText(".graph");
  await staysText(".findings");
  await card(page, "Fallbacks")
    .getByRole("button", { name: "the target has no delegate" })
    .first()
    .click();
  await expect(page.locator(".node:has(.chosen) .portable")).toBeVisible();
});

test("a split program shows RAM against cycles", async ({ page, daemon }) => {
  await page.goto(`/jobs/${await daemon.run(EXAMPLE, { options: { vela: { goal: "SIZE" } } })}`);
  await openView(page, "Memory");
  await expect(rows(page, "Schedules").first()).toContainText("Whole tensors");
  await expect(rows(page, "Schedules").last()).toContainText("chosen");
  await expect(card(page, "RAM against cycles").locator("circle.chosen")).toBeVisible();
  await expect(rows(page, "Split layers").first()).toContainText(/\d+×\d+.* of /);
});

test("a loop shows its path, and how often each layer ran", async ({ page, daemon, model }) => {
  await page.goto(`/jobs/${await daemon.run(model("loop.onnx"))}`);
  await expect(page.getByText(/The loop .* made 70 iterations/)).toBeVisible();
  await expect(page.getByRole("columnheader", { name: "Runs" })).toBeVisible();
  const end = rows(page, "Layers").filter({ hasText: "REPEAT" });
  await expect(end.getByText("70", { exact: true })).toBeVisible();
});
