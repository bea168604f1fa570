import { createHash } from "node:crypto";
import path from "node:path";

import { expect } from "@playwright/test";

import { EXAMPLE, ROOT } from "./daemon";
import { card, grouped, openView, rows, test } from "./fixtures";
import { download, drop, shownJob } from "./form";

interface Report {
  job_id: string;
  profile: { cycles: string };
}

test("a dropped model becomes a report, whose files download, and which reruns @both", async ({
  page,
  daemon,
}) => {
  await page.goto("/");
  await drop(page, ["dropped.pt2", EXAMPLE]);
  await page.getByText("Name, limits and budget").click();
  await page.getByLabel("Capacity of slow bytes").fill("32KiB");
  await page.getByRole("button", { name: "Submit", exact: true }).click();

  await expect(card(page, "Memory")).toContainText("Fits");
  await expect(card(page, "Memory")).toContainText("of 32 KiB");
  await expect(card(page, "Accuracy")).toContainText("Outputs match");
  const id = page.url().split("/").at(-1);
  const job = await daemon.call<{
    report: Report;
    artifacts: { name: string; blob: { sha256: string } }[];
  }>("GetJob", { id });
  await expect(card(page, "Speed")).toContainText(`${grouped(job.report.profile.cycles)} cycles`);
  await expect(card(page, "Speed")).toContainText("Modelled from QEMU's run, not measured");

  await page.getByRole("button", { name: "Download" }).click();
  expect(JSON.parse((await download(page, "report.json")).toString())).toEqual(job.report);
  const digest = createHash("sha256")
    .update(await download(page, "model.pte"))
    .digest("hex");
  expect(digest).toBe(job.artifacts.find(({ name }) => name === "model.pte")?.blob.sha256);
  await page.keyboard.press("Escape");

  await page.getByRole("button", { name: "Rerun" }).click();
  await expect(page).not.toHaveURL(new RegExp(job.report.job_id));
  await openView(page, "Logs");
  await expect(card(page, "History")).toContainText("Compile");
});

test("a file that is no model fails with its cause, and the menus have it", async ({
  page,
  daemon,
}) => {
  await page.goto("/jobs");
  await drop(page, ["notes.pt2", path.join(ROOT, "LICENSE")]);
  await page.getByRole("button", { name: "Submit", exact: true }).press("Enter");
  await expect(page.getByRole("alert")).toContainText("Bad input");
  await expect(page.getByRole("alert")).toContainText("Paddock cannot read the model");
  await expect(card(page, "As submitted")).toBeVisible();

  await page.goto("/jobs?q=notes.pt2+M55");
  await expect(rows(page, "Jobs")).toContainText(["Bad input"]);
  await daemon.run(path.join(ROOT, "LICENSE"), { options: { target: "cortex-m33" } });
  await expect(page.getByRole("combobox", { name: "Model" })).toContainText("LICENSE");
  await expect(page.getByRole("combobox", { name: "Target" })).toContainText("cortex-m33");
});

test("a waiting job shows in the live list and the farm's queue, and is cancelled", async ({
  page,
  daemon,
}) => {
  await page.goto("/jobs?q=waiting");
  await expect(page.getByText("No job matches")).toBeVisible();
  await daemon.submit(EXAMPLE, { model_name: "waiting", run: { labels: ["absent"] } });
  await expect(rows(page, "Jobs")).toHaveCount(1);

  await page.getByRole("link", { name: "Farm" }).click();
  await expect(rows(page, "Devices")).toContainText([/qemu on local.*Ready/]);
  await expect(rows(page, "Queue")).toContainText(["runs cortex-m55 with the label absent"]);
  await rows(page, "Queue").getByRole("link", { name: "Waiting for worker" }).click();
  await page.getByRole("link", { name: "waiting", exact: true }).click();
  await page.getByRole("button", { name: "Cancel" }).click();
  await expect(page.getByText("This job was cancelled")).toBeVisible();
});

test("a double click reruns or cancels once, and a lost daemon has not refused", async ({
  page,
  daemon,
}) => {
  const first = await daemon.submit(EXAMPLE, { model_name: "twice", run: { labels: ["absent"] } });
  const states = async () => {
    const list = await daemon.call<{ jobs: { state: string }[] }>("ListJobs", { search: "twice" });
    return list.jobs.map(({ state }) => state === "CANCELLED");
  };
  // As a person does it: the button has changed by the second click.
  const doubleClick = async (name: string, next: string) => {
    await page.getByRole("button", { name, exact: true }).click();
    await page
      .getByRole("button", { name: next, exact: true })
      .dispatchEvent("click", { detail: 2 });
  };
  await page.goto(`/jobs/${first}`);
  await doubleClick("Cancel", "Rerun");
  await doubleClick("Rerun", "Cancel");
  const second = await shownJob(page, first);

  await page.route("**/CancelJob", (route) => route.abort());
  await page.getByRole("button", { name: "Cancel" }).click();
  await expect(page.getByRole("dialog")).toContainText("Not cancelledThe daemon does not answer");
  expect(await states()).toEqual([false, true]);
  await daemon.call("CancelJob", { id: second });
});

test("a daemon that falls silent is not shown as healthy", async ({ page, daemon }) => {
  await page.clock.install();
  await page.goto("/farm");
  await expect(card(page, "Health")).toContainText("ready");
  const warning = page.getByText("This may be out of date");
  await daemon.paused(() =>
    expect(async () => {
      await page.clock.fastForward(10_000);
      expect(await warning.count()).toBe(1);
    }).toPass(),
  );
  await expect(warning).toHaveCount(0);
});

test("the list searches, filters and pages, all in its URL", async ({ page, daemon }) => {
  for (let index = 0; index < 27; index++) {
    const source = { branch: index < 3 ? "early" : "late" };
    await daemon.run(EXAMPLE, { action: "COMPILE", model_name: "paged", source });
  }
  await page.goto("/jobs");
  await expect(rows(page, "Jobs")).toHaveCount(25);
  await page.keyboard.press("/");
  await page.keyboard.type("PAGED");
  await expect(page.locator("[aria-busy=false]")).toBeVisible();
  await page.getByRole("link", { name: "Older" }).click();
  await expect(rows(page, "Jobs")).toHaveCount(2);

  await page.getByRole("combobox", { name: "Branch" }).selectOption("early");
  await page.reload();
  await expect(page.getByRole("searchbox")).toHaveValue("PAGED");
  await expect(rows(page, "Jobs")).toHaveCount(3);
  await page.getByRole("combobox", { name: "State" }).selectOption("Failed");
  await expect(page.getByText("No job matches")).toBeVisible();
});

test("a wrong link and a lost daemon say what to do", async ({ page }) => {
  await page.goto("/jobs/0123456789abcdef");
  await expect(page.getByRole("alert")).toContainText("Check the link");
  await page.route("**/api/**", (route) => route.abort());
  await page.getByRole("link", { name: "Farm" }).click();
  await expect(page.getByRole("alert")).toContainText("Check that paddockd is running");
  await page.unrouteAll();
  await expect(rows(page, "Devices")).toHaveCount(2);
});

test("the theme follows the system until one is chosen", async ({ page, browserName }) => {
  test.skip(browserName !== "chromium", "Only Chromium lets a test set the system's theme.");
  const [dark, light] = ["rgb(15, 18, 22)", "rgb(246, 247, 249)"];
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto("/compare");
  await expect(page.locator("html")).toHaveCSS("background-color", dark);
  await page.getByRole("button", { name: "Theme" }).click({ clickCount: 2 });
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("background-color", light);
});
