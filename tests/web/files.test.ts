// No file that a user gives is dropped in silence.
import { copyFileSync, cpSync, mkdirSync, readdirSync, utimesSync, writeFileSync } from "node:fs";
import path from "node:path";

import { expect, type Page, type Route } from "@playwright/test";

import { type Daemon, EXAMPLE } from "./daemon";
import { card, test } from "./fixtures";
import { drop, fileInput, openForm, shownJob, submit } from "./form";

async function fileNames(page: Page, daemon: Daemon): Promise<Record<string, string>> {
  const id = await shownJob(page);
  const { spec } = await daemon.call<{ spec: Record<string, { name?: string }> }>("GetJob", { id });
  return Object.fromEntries(
    Object.entries(spec).flatMap(([key, { name }]) => (name ? [[key, name]] : [])),
  );
}

test("an .npy file of samples quantizes the model", async ({ page, daemon, model }) => {
  await page.goto("/jobs");
  await drop(page, model("calibration.npy"), model("float.pt2"));
  await submit(page);
  await expect(card(page, "Accuracy")).toContainText(/\d dB signal to noise/);
  expect(await fileNames(page, daemon)).toEqual({
    model: "float.pt2",
    calibration: "calibration.npy",
  });
});

test("each file of a folder is placed, or asked about", async ({
  page,
  daemon,
  newFolder,
  browserName,
}) => {
  const folder = newFolder();
  const example = (name: string) => path.join(path.dirname(EXAMPLE), name);
  for (const name of ["float.pt2", "model.pt2", "inputs.npz", "samples.npz", "model.py"]) {
    copyFileSync(example(name), path.join(folder, name));
  }
  for (const name of ["float_outputs.npz", "int8_outputs.npz"]) {
    copyFileSync(example("expected.npz"), path.join(folder, name));
  }
  await openForm(page);
  // Firefox lets no test choose a folder.
  if (browserName === "chromium") await page.getByLabel("Folder").setInputFiles(folder);
  else await drop(page, ...readdirSync(folder).map((name) => path.join(folder, name)));
  await expect(page.getByLabel(/^What .* is for$/)).toHaveCount(6);
  await page.getByLabel("float.pt2 is for").selectOption("Model");
  await submit(page);
  await expect(page.getByRole("alert")).toContainText(/Say what .* is for, or leave it out/);

  await page.getByLabel("samples.npz is for").selectOption("Calibration");
  await page.getByLabel("float_outputs.npz is for").selectOption("Right outputs");
  await page.getByRole("button", { name: "Leave these 3 out" }).click();
  await submit(page);
  expect(await fileNames(page, daemon)).toEqual({
    model: "float.pt2",
    inputs: "inputs.npz",
    calibration: "samples.npz",
    expected: "float_outputs.npz",
  });
});

test("files of one sample each give what their stack gives", async ({ page, daemon, model }) => {
  const samples = await daemon.upload(model("calibration.npz"));
  const whole = await daemon.run(model("float.pt2"), { calibration: samples, inputs: samples });
  const filesIn = (kind: string) =>
    readdirSync(model(kind)).map((name): [string, string] => [
      `${kind}/${name}`,
      model(`${kind}/${name}`),
    ]);
  await page.goto("/jobs");
  await drop(page, model("float.pt2"), ...filesIn("npy"), ...filesIn("npz"));
  await page.getByLabel("The 8 arrays of npy").selectOption("Calibration");
  await page.getByLabel("The 8 arrays of npz").selectOption("Inputs");
  await submit(page);
  await expect(card(page, "Accuracy")).toContainText("8 calls");
  const artifactsOf = async (id: string) =>
    (await daemon.call<{ artifacts: object[] }>("GetJob", { id })).artifacts;
  expect(await artifactsOf(await shownJob(page))).toEqual(await artifactsOf(whole));

  await drop(page, model("float.pt2"), model("npy/Z0.npy"), ["Z1.npy", model("labels.npy")]);
  await page.getByLabel("The 2 arrays").selectOption("Calibration");
  await submit(page);
  await expect(page.getByRole("alert")).toContainText(/1.npy cannot join the samples: .*\(600,\)/);
});

test("a file that another displaces is asked about", async ({ page }) => {
  await page.goto("/jobs");
  await drop(page, ["first.pt2", EXAMPLE]);
  await expect(page.getByRole("dialog")).toContainText("first.pt2");
  await drop(page, ["second.pt2", EXAMPLE]);
  await expect(page.getByLabel("What first.pt2 is for")).toBeVisible();
});

test("an ONNX model asks for its weights, and finds their folder", async ({ page, model }) => {
  await page.goto("/jobs");
  await drop(page, model("parted/net.onnx"));
  await submit(page);
  await expect(page.getByRole("alert")).toContainText("weights/all.bin, which was not sent");

  await page.getByRole("button", { name: "Change options" }).click();
  await fileInput(page, "weight-files").setInputFiles([model("parted/weights/all.bin"), EXAMPLE]);
  await submit(page);
  await expect(page.getByRole("dialog")).toContainText("The model keeps no weights in model.pt2");
  await page.getByRole("button", { name: "Remove all.bin" }).click();
  await drop(page, model("parted/weights/all.bin"));
  await expect(page.getByRole("button", { name: "Remove all.bin" })).toBeVisible();
  await submit(page);
  await expect(card(page, "Accuracy")).toContainText("Outputs match");
});

test("a dropped folder brings its subfolders", async ({ page, model, newFolder, browserName }) => {
  test.skip(browserName !== "chromium", "Only Chromium lets a test drag from the disk.");
  const session = await page.context().newCDPSession(page);
  const dropFolder = async (folder: string) => {
    const data = { items: [], files: [folder], dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"] as const) {
      await session.send("Input.dispatchDragEvent", { type, x: 100, y: 300, data });
    }
  };
  const folder = path.join(newFolder(), "net");
  mkdirSync(folder);
  await openForm(page);
  await dropFolder(folder);
  await expect(page.getByRole("alert")).toContainText("The folder net has no files");

  cpSync(model("parted"), folder, { recursive: true });
  await dropFolder(folder);
  await expect(page.getByRole("dialog")).toContainText("net/weights/all.bin");
  await submit(page);
  await expect(card(page, "Accuracy")).toContainText("Outputs match");
});

test("a file that has changed since it was chosen is named @both", async ({ page, newFolder }) => {
  const file = path.join(newFolder(), "changing.pt2");
  copyFileSync(EXAMPLE, file);
  utimesSync(file, 0, 1e9);
  await openForm(page);
  await fileInput(page, "model").setInputFiles(file);
  await expect(page.getByRole("dialog")).toContainText("changing.pt2");
  writeFileSync(file, "something else");
  await submit(page);
  await expect(page.getByRole("alert")).toContainText("changing.pt2 has changed or gone");
});

test("closing the form during an upload submits nothing", async ({ page, daemon }) => {
  const held = new Promise<Route>((hold) => void page.route("**/blobs?*", hold, { times: 1 }));
  await page.goto("/jobs");
  await drop(page, ["upload-abandoned.pt2", EXAMPLE]);
  await submit(page);
  const upload = await held;
  await page.getByRole("button", { name: "Close" }).click();
  // A browser may have forgotten the request by now.
  await upload.continue().catch(() => undefined);

  await drop(page, ["upload-kept.pt2", EXAMPLE]);
  await submit(page);
  const id = await shownJob(page);
  expect(await daemon.call("ListJobs", { search: "upload-" })).toMatchObject({ jobs: [{ id }] });
});
