// How a job is named and summed up, wherever it appears.
import { GitBranch, GitCommitHorizontal } from "lucide-react";

import type { BudgetVerdict, Failure_Kind, Job, Source, Summary } from "../api/messages";
import { isFinished } from "../api/queries";
import { Badge } from "../ui/Badge";
import { ABSENT, count, isShare, shortCommit, words } from "../ui/format";
import { sum } from "../ui/numbers";

const FAILURES: Partial<Record<Failure_Kind, string>> = {
  KIND_UNSPECIFIED: "Failed",
  UNRECOGNIZED: "Failed",
  OUTPUT_MISMATCH: "Wrong outputs",
  INTERNAL: "Internal fault",
};

/** A budget also fails where its figure is absent or partial, without being exceeded. */
export function isExceeded({ name, actual, limit }: BudgetVerdict): boolean {
  return actual !== undefined && (isShare(name) ? actual < limit : actual > limit);
}

export function failureTitle({ failure, summary }: Job): string {
  const kind = failure?.kind ?? "KIND_UNSPECIFIED";
  if (kind === "OVER_BUDGET" && !summary?.budgets.some(isExceeded)) return "Budget not checked";
  return FAILURES[kind] ?? words(kind);
}

export function modelOf(job: Job): string {
  const { modelName = "", model } = job.spec ?? {};
  return modelName || (model?.name ?? job.id);
}

export const DEFAULT_TARGET = "cortex-m55";
/** Only a compile reads the name in a target file. */
export const OWN_TARGET = "own target";

export function targetOf({ summary, spec }: Job): string {
  const { target = "", targetFile = "" } = spec?.options ?? {};
  return summary?.target ?? (target || (targetFile ? OWN_TARGET : DEFAULT_TARGET));
}

/** Paddock has no plan of a program that it did not compile. */
export function ramOf(summary: Summary | undefined): number | undefined {
  return summary?.regions.length ? sum(summary.regions.map(({ value }) => value)) : undefined;
}

export function cyclesOf(summary: Summary | undefined): string {
  return (summary?.partialCycles ? "over " : "") + count(summary?.cycles);
}

/** It regressed, someone meant it to, and nothing else is wrong with it. */
export function isAccepted(job: Job): boolean {
  return (
    job.acceptance !== undefined ||
    (job.state === "SUCCEEDED" && job.summary?.baseline === "ACCEPTED")
  );
}

export function Cycles({ job: { summary } }: { job: Job }) {
  if (summary?.cycles === undefined) return ABSENT;
  return (
    <>
      {cyclesOf(summary)}
      <small>{summary.cycleSource.toLowerCase()}</small>
    </>
  );
}

export function JobStatus({ job }: { job: Job }) {
  if (!isFinished(job)) return <Badge tone="busy">{words(job.state)}</Badge>;
  if (job.state === "CANCELLED") return <Badge tone="neutral">Cancelled</Badge>;
  if (isAccepted(job)) return <Badge tone="warning">Accepted</Badge>;
  if (job.summary?.status === "PARTLY_CHECKED") {
    return (
      <span title={job.summary.headline}>
        <Badge tone="warning">Passed with caveats</Badge>
      </span>
    );
  }
  if (job.state === "SUCCEEDED") return <Badge tone="good">Passed</Badge>;
  return <Badge tone="bad">{failureTitle(job)}</Badge>;
}

export function SourceLabel({ source }: { source: Source | undefined }) {
  if (!source?.branch && !source?.commit) return null;
  return (
    <span className="source">
      {source.branch && (
        <span title={source.branch}>
          <GitBranch />
          <bdi>{source.branch}</bdi>
        </span>
      )}
      {source.commit && (
        <span title={source.commit}>
          <GitCommitHorizontal />
          <code>{shortCommit(source.commit)}</code>
        </span>
      )}
    </span>
  );
}
