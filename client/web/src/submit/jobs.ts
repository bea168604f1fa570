// New jobs, from a spec or from the files of an earlier job.
import { call, newRequestId, rpc } from "../api/client";
import { type Job, JobSpec, Lineage, type OptionChange, type Target } from "../api/messages";
import { optionNamed, OPTIONS } from "../api/options";
import { rememberJob } from "../api/queries";
import { changeOption, clearOption, type Json, ownerIn } from "./option-values";

export async function submit(spec: JobSpec | undefined, lineage?: Lineage): Promise<Job> {
  const job = await call(rpc.submitJob, { spec, lineage, requestId: newRequestId() });
  rememberJob(job);
  return job;
}

/** The page has no repository to ask, so it names the commit that the job was held against. */
export function rerun({ spec, report }: Job): Promise<Job> {
  const commit = report?.baseline?.comparison?.before?.source?.commit;
  const lineage = Lineage.fromPartial({ ancestors: commit ? [commit] : [] });
  return submit(spec && { ...spec, noCache: true }, lineage);
}

/** With other options it is not what the job's commit builds, and must not become its baseline. */
export function experimentOn({ spec }: Job): JobSpec {
  return JobSpec.fromPartial({ ...spec, source: undefined, baseline: undefined });
}

function setCalibration(spec: Json, value: string): void {
  spec.calibration = value === "input" ? spec.inputs : undefined;
  ownerIn(spec, optionNamed("ranges")).randomCalibration = value === "random";
}

/** To calibrate on the inputs takes a file of them. Without one, the model would stay in float. */
export function canApply({ spec }: Job, changes: OptionChange[]): boolean {
  const needsInputs = changes.some(
    ({ name, value }) => name === "calibration" && value === "input",
  );
  return changes.length > 0 && (!needsInputs || !!spec?.inputs);
}

export const without = (...names: string[]): OptionChange[] =>
  names.map((name) => ({ name, value: "" }));

export function withChanges(spec: JobSpec, changes: OptionChange[]): JobSpec {
  const json = JobSpec.toJSON(spec) as Json;
  for (const { name, value } of changes) {
    if (name === "calibration") setCalibration(json, value);
    else if (value) changeOption(json, optionNamed(name), value);
    else clearOption(json, optionNamed(name));
  }
  return JobSpec.fromJSON(json);
}

/** Without what does not apply to the board. */
function forBoard(spec: JobSpec, { name, core }: Target): JobSpec {
  const velaOnly = OPTIONS.filter(({ scope }) => scope === "VELA_TARGETS").map(({ name }) => name);
  const foreign = core.startsWith("ethos") ? ["emit"] : velaOnly;
  return withChanges(spec, [
    ...without("tosa-dev-mode", ...foreign),
    { name: "target", value: name },
    // Choosing another board is the remedy.
    { name: "no-remedies", value: "true" },
  ]);
}

/** All of them or none: it cancels those that it has submitted if one fails, or at `signal`. */
export async function submitAll(specs: JobSpec[], signal?: AbortSignal): Promise<Job[]> {
  const jobs: Job[] = [];
  try {
    for (const spec of specs) {
      signal?.throwIfAborted();
      jobs.push(await submit(spec));
    }
    signal?.throwIfAborted();
    return jobs;
  } catch (error) {
    await Promise.allSettled(jobs.map(({ id }) => call(rpc.cancelJob, { id })));
    throw error;
  }
}

export async function forEveryBoard(spec: JobSpec): Promise<JobSpec[]> {
  const { targets } = await call(rpc.listTargets, {});
  const boards = targets.filter(({ isBoard, unavailable }) => isBoard && !unavailable);
  return boards.map((board) => forBoard(spec, board));
}
