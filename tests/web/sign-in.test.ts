import { readFileSync } from "node:fs";
import path from "node:path";

import { expect, type Page } from "@playwright/test";

import { Daemon, EXAMPLE } from "./daemon";
import { card, MARKUP, rows, test as base } from "./fixtures";
import { download } from "./form";

const test = base.extend<{ guarded: Daemon }>({
  guarded: async ({ newFolder }, use) => {
    const folder = newFolder();
    const daemon = await Daemon.start(folder, "--admin-token-file", "admin", "--workers", "0");
    daemon.token = readFileSync(path.join(folder, "admin"), "utf8").trim();
    await daemon.during(use);
  },
  baseURL: ({ guarded }, use) => use(guarded.url),
});

function createToken(daemon: Daemon, role: string, project: string) {
  const token = { name: MARKUP, role, projects: [project] };
  return daemon.call<{ token: { id: string }; secret: string }>("CreateToken", { token });
}

async function signIn(page: Page, secret: string): Promise<void> {
  await page.getByLabel("Token").fill(secret);
  await page.keyboard.press("Enter");
}

test("a link leads through sign-in to its page, until the token is revoked", async ({
  page,
  guarded,
}) => {
  const id = await guarded.run(EXAMPLE, { action: "COMPILE", project: "audio" });
  const viewer = await createToken(guarded, "VIEWER", "audio");

  await page.goto(`/jobs/${id}/memory`);
  await signIn(page, "wrong");
  await expect(page.getByRole("alert")).toContainText("does not know this token");
  await signIn(page, ` ${viewer.secret} `);
  await expect(card(page, "Region slow")).toBeVisible();
  await expect(page.getByRole("banner")).toContainText(`${MARKUP} · viewer`);
  await expect(page.getByRole("button", { name: "Rerun" })).toHaveCount(0);

  await page.reload();
  await page.getByRole("button", { name: "Download" }).click();
  expect((await download(page, "model.pte")).toString("latin1", 4, 8)).toBe("ET12");
  await page.keyboard.press("Escape");

  await guarded.call("RevokeToken", { id: viewer.token.id });
  await page.getByRole("link", { name: "Farm" }).click();
  await expect(page.getByRole("heading", { name: "Sign in to Paddock" })).toBeVisible();
  await expect(page.getByRole("alert")).toContainText("has been revoked");
});

test("a token sees only its projects, and signing out forgets it", async ({ page, guarded }) => {
  const id = await guarded.run(EXAMPLE, { action: "COMPILE", project: "audio" });
  await page.goto(`/jobs/${id}`);
  await signIn(page, (await createToken(guarded, "SUBMITTER", "vision")).secret);
  await expect(page.getByRole("alert")).toContainText("your token does not cover");
  await page.getByRole("link", { name: "See all jobs" }).click();
  await expect(page.getByText("No jobs yet")).toBeVisible();
  await page.getByRole("link", { name: "Farm" }).click();
  await expect(page.getByText("No worker is connected")).toBeVisible();
  await guarded.submit(EXAMPLE, { project: "audio" });
  await expect(rows(page, "Queue")).toContainText([/Waiting for workerIn other projects/]);
  await expect(rows(page, "Queue").getByRole("link")).toHaveCount(0);

  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByLabel("Token")).toBeVisible();
  expect(await page.evaluate(() => localStorage.length)).toBe(0);
});

test("a tab follows another that signs out and in @both", async ({ page, guarded }) => {
  await page.goto("/jobs");
  await signIn(page, (await createToken(guarded, "VIEWER", "audio")).secret);
  await expect(page.getByRole("banner")).toContainText("viewer");

  const other = await page.context().newPage();
  await other.goto(page.url());
  await other.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByLabel("Token")).toBeVisible();
  await signIn(other, (await createToken(guarded, "SUBMITTER", "vision")).secret);
  await expect(page.getByRole("banner")).toContainText("submitter");
});
