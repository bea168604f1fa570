// From the jobs of a series to the points of its charts.
import type { Job, Series, Summary } from "../api/messages";
import { isAccepted, isExceeded } from "../jobs/labels";
import { NANOSECONDS_PER_MILLISECOND, words } from "../ui/format";
import { sum } from "../ui/numbers";
import { href } from "../ui/url";

export function trendPath({ project, modelName, target, branch }: Series): string {
  return href("/trends", { project, model: modelName, target, branch });
}

export interface Point {
  job: Job;
  /** The job's place in the series, oldest first. */
  index: number;
  value: number;
  budget: number | undefined;
  /** The point before, unless the two cannot be compared. */
  previous: Point | undefined;
  mark: "regressed" | "accepted" | "over-budget" | undefined;
}

export interface Trend {
  /** As budgets name it. */
  figure: string;
  title: string;
  inBytes: boolean;
  points: Point[];
}

const NPU_SCRATCH_IN = new Map([
  ["slow", "npu_scratch"],
  ["fast", "npu_fast_scratch"],
]);

function countsIn(figure: string, name: string): boolean {
  return name === figure || name === NPU_SCRATCH_IN.get(figure);
}

function valueOf(summary: Summary, figure: string): number | undefined {
  switch (figure) {
    case "cycles":
    case "instructions":
      return summary[figure];
    case "latency":
      return summary.milliseconds && summary.milliseconds * NANOSECONDS_PER_MILLISECOND;
    case "flash":
      return summary.flashBytes;
    default:
      if (summary.regions.length === 0) return undefined;
      // As a budget counts it. A summary leaves out the regions that are empty.
      return sum(
        summary.regions.filter(({ name }) => countsIn(figure, name)).map(({ value }) => value),
      );
  }
}

/** How a figure that depends on cycles was obtained. Only those obtained alike can be compared. */
export function basisOf({ summary }: Job, figure: string): string | undefined {
  if (!summary || (figure !== "cycles" && figure !== "latency")) return undefined;
  const revision = summary.timingModel === undefined ? "" : `, revision ${summary.timingModel}`;
  return (
    summary.cycleSource.toLowerCase() + revision + (summary.partialCycles ? ", incomplete" : "")
  );
}

function markOf(job: Job, figure: string): Point["mark"] {
  if (job.summary?.budgets.some((budget) => budget.name === figure && isExceeded(budget)))
    return "over-budget";
  if (!job.summary?.regressed.some((name) => countsIn(figure, name))) return undefined;
  return isAccepted(job) ? "accepted" : "regressed";
}

function pointsOf(jobs: Job[], figure: string): Point[] {
  const points: Point[] = [];
  for (const [index, job] of jobs.entries()) {
    const { summary } = job;
    const value = summary && valueOf(summary, figure);
    if (!summary || value === undefined) continue;
    const last = points.at(-1);
    const comparable = last && basisOf(last.job, figure) === basisOf(job, figure);
    points.push({
      job,
      index,
      value,
      budget: summary.budgets.find(({ name }) => name === figure)?.limit,
      previous: comparable ? last : undefined,
      mark: markOf(job, figure),
    });
  }
  return points;
}

/** `jobs` are oldest first. */
export function trendsOf(jobs: Job[]): Trend[] {
  const regions = new Set(
    jobs.flatMap((job) => job.summary?.regions.map(({ name }) => name) ?? []),
  );
  const figures = [
    ...["cycles", "latency", "instructions"].map((figure) => ({
      figure,
      title: words(figure),
      inBytes: false,
    })),
    ...[...regions].map((figure) => ({ figure, title: `Region ${figure}`, inBytes: true })),
    { figure: "flash", title: "Flash", inBytes: true },
  ];
  return figures
    .map((trend) => ({ ...trend, points: pointsOf(jobs, trend.figure) }))
    .filter(({ points }) => points.length > 0);
}
