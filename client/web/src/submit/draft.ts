// What the submit form holds: from a job, and to the spec of a new one.
import { upload } from "../api/client";
import { File as StoredFile, type Job, JobSpec } from "../api/messages";
import { type JobOption, optionNamed, OPTIONS } from "../api/options";
import { DEFAULT_TARGET } from "../jobs/labels";
import { bytes } from "../ui/format";
import {
  type Attachment,
  contentsByPath,
  contentsOf,
  inRole,
  nameOf,
  type Role,
  ROLES,
} from "./attachments";
import { experimentOn } from "./jobs";
import { isOnnx, withWeights } from "./onnx-weights";
import { type Json, optionText, ownerIn, setOption, valueIn } from "./option-values";

export interface Draft {
  files: Attachment[];
  /** The fields' texts, by the names of their options. */
  values: Partial<Record<string, string>>;
}

export const ACTION = "action";
export const RANDOM_CALIBRATION = "random-calibration";
export const ALL_BOARDS = "all";
export const NEW_DRAFT: Draft = { files: [], values: { target: DEFAULT_TARGET } };

const DEFAULT_MAX_REGRESSION = "2";

export const takesFile = ({ form }: JobOption): boolean => form.startsWith("FILE");

/** The job's files and options, ready to be changed. */
export function draftOf(job: Job): Draft {
  const spec = experimentOn(job);
  const json = JobSpec.toJSON(spec) as Json;
  const stored = (role: Role, file: StoredFile): Attachment => {
    const source = { file, project: spec.project };
    return { role, path: file.name, size: file.blob?.sizeBytes ?? 0, source };
  };
  const files = spec.model ? [stored("model", spec.model)] : [];
  const values: Draft["values"] = { [ACTION]: spec.action };
  for (const option of OPTIONS) {
    const [role, value] = [option.name as Role, valueIn(json, option)];
    if (!takesFile(option)) {
      values[option.name] = optionText(json, option);
    } else if (typeof value === "string") {
      const source = new Blob([value]);
      files.push({ role, path: "That of the earlier job", size: source.size, source });
    } else if (value) {
      files.push(stored(role, StoredFile.fromJSON(value)));
    }
  }
  if (!values.target && !spec.options?.targetFile) values.target = DEFAULT_TARGET;
  if (spec.options?.quantize?.randomCalibration) values[RANDOM_CALIBRATION] = "true";
  return { files, values };
}

/** A new target file or file of samples takes the place of the field that it would contradict. */
export function withFiles(draft: Draft, files: Attachment[]): Draft {
  const gains = (role: Role) => inRole(files, role).length > inRole(draft.files, role).length;
  const values = { ...draft.values };
  if (gains("target-file")) values.target = "";
  if (gains("calibration")) values[RANDOM_CALIBRATION] = "";
  return { files, values };
}

function checkFiles({ files, values }: Draft, maxBytes: number): void {
  const has = (role: Role) => inRole(files, role).length > 0;
  const [unplaced] = inRole(files, undefined);
  const [model] = inRole(files, "model");
  const large = files.find(({ size }) => size > maxBytes);
  if (unplaced) throw new Error(`Say what ${unplaced.path} is for, or leave it out.`);
  if (!model) throw new Error("Choose a model: a .pt2, .tflite or .onnx file.");
  if (has("weight-files") && !isOnnx(model.path)) {
    throw new Error(`Only an .onnx model takes “${ROLES["weight-files"].label}”. Remove them.`);
  }
  if (has("baseline") && values.baseline?.trim()) {
    throw new Error(
      `Give “${optionNamed("baseline").label}” or “${ROLES.baseline.label}”, not both.`,
    );
  }
  if (has("target-file") && values.target === ALL_BOARDS) {
    throw new Error(
      `“${ROLES["target-file"].label}” describes one target. Choose that, or remove it.`,
    );
  }
  if (large) {
    throw new Error(
      `The daemon takes files of up to ${bytes(maxBytes)}, and ${large.path} has ${bytes(large.size)}.`,
    );
  }
}

/** All but the files. */
function optionsOf({ files, values }: Draft): Json {
  const hasBaseline = !!values.baseline?.trim() || inRole(files, "baseline").length > 0;
  const spec: Json = { action: values[ACTION] ?? "RUN" };
  if (values[RANDOM_CALIBRATION]) spec.options = { quantize: { randomCalibration: true } };
  if (hasBaseline) setOption(spec, optionNamed("max-regression"), DEFAULT_MAX_REGRESSION);
  for (const option of OPTIONS) setOption(spec, option, values[option.name] ?? "");
  return spec;
}

async function modelWithWeights(model: Attachment, weights: Attachment[]): Promise<Attachment> {
  if (weights.length === 0) return model;
  const source = await withWeights(await contentsOf(model), await contentsByPath(weights));
  return { ...model, source, size: source.size };
}

/** Uploads the files, but only once every field has been read without an error. */
export async function specOf(
  draft: Draft,
  maxBytes: number,
  signal: AbortSignal,
): Promise<JobSpec> {
  checkFiles(draft, maxBytes);
  const spec = optionsOf(draft);
  const project = draft.values.project?.trim() ?? "";
  const store = async (file: Attachment) => {
    const { source } = file;
    const isThere = "file" in source && source.project === project;
    const blob = isThere ? source.file.blob : await upload(await contentsOf(file), project, signal);
    return StoredFile.toJSON({ name: nameOf(file), blob });
  };

  for (const file of draft.files) {
    if (file.role === "model") {
      spec.model = await store(await modelWithWeights(file, inRole(draft.files, "weight-files")));
    } else if (file.role === "baseline") {
      ownerIn(spec, optionNamed(file.role)).report = await store(file);
    } else if (file.role && file.role !== "weight-files") {
      const option = optionNamed(file.role);
      const value = option.field.type === "File" ? store(file) : (await contentsOf(file)).text();
      ownerIn(spec, option)[option.field.name] = await value;
      if (!(await value)) throw new Error(`${option.label}: ${file.path} is empty.`);
    }
  }
  return JobSpec.fromJSON(spec);
}
