// Working the submit form, and taking the results.
import { readFileSync, rmSync, statSync } from "node:fs";
import path from "node:path";

import { expect, type Locator, type Page } from "@playwright/test";

import { DOWNLOADS } from "./daemon";

/** Drops files on the page. A pair gives one another name. */
export async function drop(page: Page, ...files: (string | [name: string, file: string])[]) {
  const encoded = files
    .map((file) => (typeof file === "string" ? ([path.basename(file), file] as const) : file))
    .map(([name, file]) => [name, readFileSync(file).toString("base64")] as const);
  await expect(page.getByRole("heading", { level: 1 })).toBeAttached();
  await page.evaluate((encoded) => {
    const dataTransfer = new DataTransfer();
    for (const [name, base64] of encoded) {
      const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
      dataTransfer.items.add(new File([bytes], name));
    }
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
  }, encoded);
}

export async function openForm(page: Page): Promise<void> {
  await page.goto("/jobs");
  await page.getByRole("button", { name: "Submit a model" }).click();
}

export function field(page: Page, name: string): Locator {
  return page.locator(`dialog [name="${name}"]:not([type=file])`);
}

export function fileInput(page: Page, role: string): Locator {
  return page.locator(`dialog input[type=file][name="${role}"]`);
}

export async function unfoldAll(page: Page): Promise<void> {
  await expect(field(page, "target")).toBeVisible();
  await page.locator("dialog details").evaluateAll((sections) => {
    for (const section of sections) section.setAttribute("open", "");
  });
}

export function submit(page: Page): Promise<void> {
  return page.getByRole("button", { name: "Submit", exact: true }).click();
}

/** Waits for the page of a job, other than `earlier`, and gives its id. */
export async function shownJob(page: Page, earlier = "none"): Promise<string> {
  const pattern = new RegExp(`/jobs/(?!${earlier})(\\w+)`);
  await expect(page).toHaveURL(pattern);
  return pattern.exec(page.url())?.[1] ?? "";
}

export async function download(page: Page, name: string): Promise<Buffer> {
  const button = page.getByRole("dialog").getByRole("button", { name });
  if (page.context().browser()?.browserType().name() === "chromium") {
    const [started] = await Promise.all([page.waitForEvent("download"), button.click()]);
    expect(started.suggestedFilename()).toBe(name);
    return readFileSync(await started.path());
  }
  // Playwright does not report Firefox's downloads. The file stays empty until it is whole.
  const file = path.join(DOWNLOADS, name);
  rmSync(file, { force: true });
  await button.click();
  await expect.poll(() => statSync(file, { throwIfNoEntry: false })?.size ?? 0).toBeGreaterThan(0);
  return readFileSync(file);
}
