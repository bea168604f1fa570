// The files of the form, and the part that each plays. None is given a part on a doubtful guess.
import { download } from "../api/client";
import type { File as StoredFile } from "../api/messages";
import { optionNamed } from "../api/options";
import { sum } from "../ui/numbers";
import { isOnnx, locationsOf, weightLocations } from "./onnx-weights";
import { stacked } from "./samples";

/** Beside the model and its weights, these are the names of job options. */
export type Role =
  | "model"
  | "weight-files"
  | "input"
  | "calibration"
  | "expect"
  | "expect-classes"
  | "target-file"
  | "vela-config"
  | "baseline";

export interface Attachment {
  /** With the folders that it was given in. */
  path: string;
  size: number;
  /** A file of the user's, one that an earlier job has, or many with a sample in each. */
  source: Blob | { file: StoredFile; project: string } | { samples: Attachment[] };
  /** Absent until the user has said. */
  role?: Role;
}

const ARRAYS = ".npz,.npy";

export const ROLES: Record<Role, { label: string; accept?: string; hint: string }> = {
  model: {
    label: "Model",
    accept: ".pt2,.tflite,.onnx,.tosa,.pte",
    hint: "Choose or drop a .pt2, .tflite or .onnx file",
  },
  "weight-files": { label: "Weight files", hint: "Those that the model names, such as .onnx.data" },
  input: {
    label: optionNamed("input").label,
    accept: ARRAYS,
    hint: "Optional .npz or .npy; else they are seeded",
  },
  calibration: {
    label: optionNamed("calibration").label,
    accept: ARRAYS,
    hint: "Optional .npz or .npy; quantizes a float model",
  },
  expect: {
    label: optionNamed("expect").label,
    accept: ARRAYS,
    hint: "Optional .npz or .npy, to measure accuracy by",
  },
  "expect-classes": {
    label: optionNamed("expect-classes").label,
    accept: ".npy",
    hint: "Optional .npy; the right class for each call",
  },
  "target-file": { label: optionNamed("target-file").label, hint: "Your own target description" },
  "vela-config": { label: optionNamed("vela-config").label, hint: "A vendor's vela.ini" },
  baseline: { label: "Baseline report", accept: ".json", hint: "An earlier job's report.json" },
};

/** The first that matches a file's name counts. */
const GUESSES: [RegExp, Role][] = [
  [/\.(pt2|tflite|onnx|tosa|pte)$/i, "model"],
  [/calib.*\.np[yz]$/i, "calibration"],
  [/input.*\.np[yz]$/i, "input"],
  [/(label|classes).*\.npy$/i, "expect-classes"],
  [/(output|expect).*\.np[yz]$/i, "expect"],
  [/(report|baseline).*\.json$/i, "baseline"],
  [/\.ini$/i, "vela-config"],
];

export function attachmentOf(file: File, path = file.webkitRelativePath || file.name): Attachment {
  return { path, size: file.size, source: file };
}

export function nameOf({ path }: Attachment): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function inRole(files: Attachment[], role: Role | undefined): Attachment[] {
  return files.filter((file) => file.role === role);
}

/**
 * Copies a user's file, to find out whether it has changed. Chromium then refuses to read it, and
 * Firefox would send the new bytes under the old size.
 */
export async function contentsOf({ path, size, source }: Attachment): Promise<Blob> {
  if ("file" in source) return download(source.file, source.project);
  if ("samples" in source) return stacked(await contentsByPath(source.samples));
  const copy = await new Response(source.stream()).blob().catch(() => undefined);
  if (copy?.size === size) return copy;
  throw new Error(`${path} has changed or gone since you chose it. Choose it again.`);
}

export async function contentsByPath(files: Attachment[]): Promise<[string, Blob][]> {
  const contents: [string, Blob][] = [];
  for (const file of files) contents.push([file.path, await contentsOf(file)]);
  return contents;
}

/** As the command line orders samples, which their labels follow: 2 before 10, and Z before a. */
function bySampleName(a: Attachment, b: Attachment): number {
  const keyOf = ({ path }: Attachment) =>
    path.replace(/\d+/g, (digits) => digits.padStart(20, "0"));
  return keyOf(a) < keyOf(b) ? -1 : 1;
}

/** For each folder with several arrays that have no part, those as one file of samples. */
export function sampleSets(files: Attachment[]): Attachment[] {
  const folders = new Map<string, Attachment[]>();
  for (const file of inRole(files, undefined).filter(({ path }) => /\.np[yz]$/i.test(path))) {
    const folder = file.path.replace(/\/?[^/]*$/, "") || "samples";
    if (!folders.get(folder)?.push(file)) folders.set(folder, [file]);
  }
  return [...folders]
    .filter(([, samples]) => samples.length > 1)
    .map(([path, samples]) => ({
      path,
      size: sum(samples.map(({ size }) => size)),
      source: { samples: samples.sort(bySampleName) },
    }));
}

/** A file that had the role waits to be given another. Only weights may be many. */
export function withRole(files: Attachment[], chosen: Attachment, role?: Role): Attachment[] {
  return files.map((file) => {
    if (file === chosen) return { ...file, role };
    return file.role === role && role !== "weight-files" ? { ...file, role: undefined } : file;
  });
}

function guessOf(file: Attachment): Role | undefined {
  return GUESSES.find(([pattern]) => pattern.test(nameOf(file)))?.[1];
}

async function withWeightsPlaced(files: Attachment[]): Promise<Attachment[]> {
  const [model] = inRole(files, "model");
  if (!model || !isOnnx(model.path) || inRole(files, undefined).length === 0) return files;
  // Submitting says what is wrong with a model that cannot be read.
  const locations = await contentsOf(model).then(weightLocations, () => []);
  return files.map((file) =>
    !file.role && locationsOf(file.path, locations).length > 0
      ? { ...file, role: "weight-files" }
      : file,
  );
}

/** Places each new file whose name says what it is, if no other new file's says the same. */
export function withAdded(earlier: Attachment[], added: Attachment[]): Promise<Attachment[]> {
  const paths = new Set(added.map(({ path }) => path));
  let files = [...earlier.filter(({ path }) => !paths.has(path)), ...added];
  const guesses = added.map(guessOf);
  for (const [index, file] of added.entries()) {
    const role = guesses[index];
    if (role && guesses.indexOf(role) === guesses.lastIndexOf(role)) {
      files = withRole(files, file, role);
    }
  }
  return withWeightsPlaced(files);
}
