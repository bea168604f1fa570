import { expect } from "@playwright/test";

import { type Daemon, EXAMPLE } from "./daemon";
import { card, grouped, openView, rows, test } from "./fixtures";

/** Converting the edges from and to float makes the example slower than with int8 edges. */
function commit(daemon: Daemon, model_name: string, hash: string, io: string, more = {}) {
  return daemon.run(EXAMPLE, {
    model_name,
    source: { branch: "main", commit: hash },
    options: { io },
    ...more,
  });
}

async function cyclesOf(daemon: Daemon, id: string): Promise<number> {
  return Number(
    (await daemon.call<{ summary: { cycles: string } }>("GetJob", { id })).summary.cycles,
  );
}

test("two jobs compare by total, region and layer", async ({ page, daemon }) => {
  const before = await commit(daemon, "compared", "aaaaaaa", "INT8");
  const after = await commit(daemon, "compared", "bbbbbbb", "FLOAT");
  await page.goto("/jobs?model=compared");
  for (const id of [after, before]) await page.getByLabel(`Compare job ${id}`).check();
  await page.getByRole("link", { name: "Compare the two" }).click();

  await expect(page).toHaveURL(`/compare?before=${before}&after=${after}`);
  const figures = grouped(await cyclesOf(daemon, before)) + grouped(await cyclesOf(daemon, after));
  await expect(rows(page, "Totals").first()).toContainText(`Cycles${figures}`);
  await expect(rows(page, "Totals").first()).toContainText(/\+[\d.]+%/);
  await expect(rows(page, "Regions")).toContainText(["slow"]);
  await expect(rows(page, "Layers").first()).toContainText(/QUANTIZE.*added/);

  await page.getByRole("link", { name: "Swap" }).click();
  await expect(rows(page, "Layers").first()).toContainText(/QUANTIZE.*removed/);

  await card(page, "Before").getByRole("button", { name: "Change" }).click();
  await page.getByRole("searchbox").fill("aaaaaaa");
  await page.getByRole("dialog").getByRole("button", { name: "aaaaaaa" }).click();
  await expect(rows(page, "Totals").first()).toContainText("same");
});

test("a trend marks budgets and regressions, and one can be accepted", async ({ page, daemon }) => {
  const first = await commit(daemon, "trending", "1111111", "INT8");
  const limit = await cyclesOf(daemon, first);
  await commit(daemon, "trending", "2222222", "FLOAT", { budgets: [{ name: "cycles", limit }] });
  await commit(daemon, "trending", "3333333", "FLOAT", { baseline: { branch: "main" } });

  await page.goto("/trends");
  await expect(page).toHaveURL(/model=trending&target=cortex-m55&branch=main/);
  const cycles = card(page, "Cycles");
  await expect(cycles.locator(".point")).toHaveClass([/plain/, /over-budget/, /regressed/]);
  await expect(cycles.locator(".budget")).toHaveAttribute("d", /^M/);
  await expect(card(page, "Region slow").locator(".point")).toHaveCount(3);
  await cycles.locator(".over-budget").hover();
  await expect(page.getByRole("tooltip")).toContainText(`Budget${grouped(limit)}`);

  await page.getByRole("link", { name: "3333333" }).click();
  await openView(page, "Baseline");
  await expect(rows(page, "Totals").first()).toContainText("Regressed");
  await expect(page.getByRole("link", { name: first })).toHaveAttribute("href", `/jobs/${first}`);
  // The only layers that changed are new, and do no MACs.
  await expect(card(page, "Layers")).toContainText("in cycles");
  await expect(rows(page, "Layers").first()).toContainText(/\+[\d,]+added/);
  await expect(page.getByRole("alert")).toContainText("If this is intended, accept it.");
  await page.route("**/AcceptRegression", (route) => route.abort(), { times: 1 });
  await page.getByRole("button", { name: "Accept…" }).click();
  await page.getByRole("button", { name: "Accept", exact: true }).click();
  await expect(page.getByRole("dialog")).toContainText("Not accepted");
  await page.getByRole("button", { name: "Close" }).click();
  await page.getByRole("button", { name: "Accept…" }).click();
  await expect(page.getByRole("dialog")).not.toContainText("Not accepted");
  await page.keyboard.type("The caller needs floats\n");
  await expect(page.getByRole("status").first()).toContainText("The caller needs floats");
  await expect(page.getByLabel("Checks").getByText("Baseline", { exact: true })).toHaveClass(
    /warning/,
  );
  await page.getByRole("link", { name: "Trend", exact: true }).click();
  await expect(cycles.locator(".point").last()).toHaveClass(/accepted/);
});

test("a trend marks only the figure that regressed, and names its commit", async ({
  page,
  daemon,
  model,
}) => {
  const spec = (commit: string) => ({
    model_name: "heavier",
    source: { branch: "main", commit },
    baseline: { branch: "main", max_regression: 0.02 },
  });
  // It takes fewer cycles than the example, and more flash.
  await daemon.run(EXAMPLE, spec("1111111"));
  await daemon.run(model("wide.pt2"), spec("2222222"));
  await daemon.run(EXAMPLE, {
    ...spec("3333333"),
    baseline: undefined,
    action: "COMPILE",
    options: { target: "cortex-m4" },
  });

  await page.goto("/trends?model=heavier&target=cortex-m55");
  await expect(page).toHaveURL(
    "/trends?project=default&model=heavier&target=cortex-m55&branch=main",
  );
  await expect(card(page, "Flash").locator(".point")).toHaveClass([/plain/, /regressed/]);
  await expect(card(page, "Cycles").locator(".point")).toHaveClass([/plain/, /plain/]);
  await expect(rows(page, "Jobs").first()).toContainText(/Cycles −[\d.]+%.*Flash \+[\d.,]+%/);

  await page.goto("/trends?model=heavier&branch=main");
  await expect(page.getByLabel("Target")).toHaveValue("cortex-m4");
  await expect(rows(page, "Jobs")).toHaveCount(1);
});

test("a long trend names the commit that rose, and hides no other branch", async ({
  page,
  daemon,
}) => {
  const model = await daemon.upload(EXAMPLE);
  const compile = (source: object, io = "INT8") =>
    daemon.call("SubmitJob", {
      spec: { action: "COMPILE", model, model_name: "long", source, options: { io } },
    });
  for (const io of ["INT8", "FLOAT"]) {
    await daemon.run(EXAMPLE, { action: "COMPILE", model_name: "long", options: { io } });
  }
  for (let index = 0; index < 201; index++) {
    await compile({ branch: "main", commit: `c${index}` }, index < 138 ? "INT8" : "FLOAT");
  }
  await page.goto("/trends?model=long");
  await expect(page.getByRole("img", { name: "Flash over" })).toContainText("c138");
  await page.getByLabel("Branch").selectOption("(none)");
  await expect(rows(page, "Jobs")).toHaveCount(2);
});

test("a target with a clock has a trend of latency, with its budget", async ({ page, daemon }) => {
  const target_file = JSON.stringify({ extends: "cortex-m55", clock_hz: 100e6 });
  const clocked = (hash: string, io: string, budgets: object[]) =>
    commit(daemon, "clocked", hash, io, { options: { io, target_file }, budgets });
  const limit = 10 * (await cyclesOf(daemon, await clocked("1111111", "INT8", [])));
  await clocked("2222222", "FLOAT", [{ name: "latency", limit }]);

  await page.goto("/trends?project=default&model=clocked&target=cortex-m55&branch=main");
  const latency = card(page, "Latency");
  await expect(latency.locator(".point")).toHaveClass([/plain/, /over-budget/]);
  await expect(latency.locator(".budget")).toHaveAttribute("d", /^M/);
  await expect(latency).toContainText(`budget ${Number((limit / 1e6).toPrecision(4))} ms`);
});

test("cycles that leave out operators are no saving", async ({ page, daemon, model }) => {
  const spec = { action: "COMPILE", model_name: "split", options: { target: "ethos-u55-128" } };
  await daemon.run(EXAMPLE, spec);
  const partial = grouped(await cyclesOf(daemon, await daemon.run(model("split.pt2"), spec)));

  await page.goto("/jobs?model=split&target=ethos-u55-128");
  await expect(rows(page, "Jobs").first()).toContainText(`over ${partial}`);
  await page.goto("/trends?project=default&model=split&target=ethos-u55-128");
  await expect(card(page, "Cycles")).toContainText("estimated, incomplete");
  await expect(card(page, "Cycles").locator(".line")).toHaveAttribute("d", /^M[^L]+M[^L]+$/);
  await expect(card(page, "Cycles").locator(".delta")).toHaveCount(0);
});

test("a fall in accuracy is shown, and a rerun keeps its baseline", async ({
  page,
  daemon,
  model,
}) => {
  const calibration = await daemon.upload(model("calibration.npz"));
  const quantized = (commit: string, precision: string, more = {}) =>
    daemon.run(model("float.pt2"), {
      action: "COMPILE",
      model_name: "narrowed",
      source: { branch: "main", commit },
      calibration,
      options: { quantize: { precision } },
      ...more,
    });
  const wide = await quantized("1111111", "INT16");
  const narrow = await quantized("2222222", "INT8", {
    source: { branch: "topic", commit: "2222222" },
    baseline: { branch: "main", max_regression: 0.02 },
  });
  await quantized("3333333", "INT8");

  await page.goto(`/jobs/${narrow}`);
  await page.getByRole("button", { name: "Rerun" }).click();
  await expect(page).not.toHaveURL(`/jobs/${narrow}`);
  await openView(page, "Baseline");
  await expect(page.getByRole("link", { name: wide })).toBeVisible();
  await expect(rows(page, "Accuracy").filter({ hasText: "SQNR of" })).toContainText("Regressed");
});
