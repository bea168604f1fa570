import { expect } from "@playwright/test";

import { EXAMPLE } from "./daemon";
import { card, rows, test } from "./fixtures";
import { drop, field, shownJob, submit } from "./form";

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
