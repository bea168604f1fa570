import { expect, type Locator } from "@playwright/test";

import { EXAMPLE } from "./daemon";
import { rows, test } from "./fixtures";

test.use({ viewport: { width: 375, height: 667 } });

/** The pairs of a chart's labels that touch. */
function collisions(chart: Locator): Promise<string[]> {
  return chart.locator("text").evaluateAll((labels) =>
    labels.flatMap((label, index) => {
      const a = label.getBoundingClientRect();
      const touches = (b: DOMRect) =>
        a.left < b.right && b.left < a.right && Math.abs(a.top - b.top) < 10;
      const others = labels.slice(0, index).filter((b) => touches(b.getBoundingClientRect()));
      return others.map((other) => `${label.textContent} and ${other.textContent}`);
    }),
  );
}

test("a phone hides nothing that tells jobs apart @both", async ({ page, daemon }) => {
  const run = (commit: string, io: string, capacity_bytes: number) =>
    daemon.run(EXAMPLE, {
      model_name: "pocket",
      source: { branch: "main", commit },
      baseline: { branch: "main" },
      options: { io, memory: { capacities: [{ region: "slow", capacity_bytes }] } },
    });
  await run("1111111", "INT8", 1e6);
  const id = await run("2222222", "FLOAT", 16500);

  await page.goto("/jobs?model=pocket");
  for (const text of ["main", "2222222", "just now"]) {
    await expect(rows(page, "Jobs").getByText(text).first()).toBeInViewport();
  }
  await page.goto("/trends?model=pocket");
  await expect(page.getByRole("link", { name: "What changed" })).toBeVisible();
  await page.goto(`/jobs/${id}/baseline`);
  await expect(rows(page, "Totals").getByText("Regressed").first()).toBeVisible();
  await page.goto("/farm");
  await expect(rows(page, "Devices").locator("[data-title=Labels]").first()).toBeVisible();

  await page.goto(`/jobs/${id}/memory?layer=3`);
  const map = page.getByRole("img", { name: "Memory map of slow" });
  await expect(map).toBeInViewport();
  expect(await collisions(map)).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(375);
});
