import { execSync } from "node:child_process";

import { defineConfig } from "@playwright/test";

import { DOWNLOADS } from "./daemon";

function onPath(...names: string[]): string {
  return execSync(`command -v ${names.join(" || command -v ")} || true`)
    .toString()
    .trim();
}

const chromium = {
  launchOptions: {
    executablePath: process.env.CHROMIUM ?? onPath("chromium"),
    args: ["--disable-gpu", "--disable-quic", "--no-proxy-server"],
  },
};

// This channel drives a stock Firefox over WebDriver BiDi. Playwright's own needs a patched one.
const firefox = {
  browserName: "firefox",
  channel: "moz-firefox",
  // Taking one adds a style, which the Content-Security-Policy reports.
  screenshot: "off",
  launchOptions: {
    executablePath: process.env.FIREFOX ?? onPath("firefox-esr", "firefox"),
    downloadsPath: DOWNLOADS,
    firefoxUserPrefs: { "network.proxy.type": 0, "ui.prefersReducedMotion": 1 },
  },
} as const;

export default defineConfig({
  outputDir: "../../build/web-tests",
  // All files then share one browser and one daemon.
  workers: 1,
  reporter: "list",
  forbidOnly: true,
  // These only end a test that hangs.
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    actionTimeout: 30_000,
    viewport: { width: 1366, height: 900 },
    contextOptions: { reducedMotion: "reduce" },
    screenshot: "only-on-failure",
  },
  projects: [
    { name: "chromium", testMatch: "*.test.ts", use: chromium },
    // Those that rest on the browser's own ways with files, storage and layout.
    { name: "firefox", testMatch: "*.test.ts", grep: /@both/, use: firefox },
    { name: "firefox-rest", testMatch: "*.test.ts", grepInvert: /@both/, use: firefox },
    {
      name: "bench",
      testMatch: "*.bench.ts",
      timeout: 600_000,
      use: { ...chromium, screenshot: "off" },
    },
  ],
});
