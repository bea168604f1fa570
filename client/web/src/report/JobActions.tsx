import {
  Ban,
  CircuitBoard,
  Download,
  GitCompareArrows,
  RotateCw,
  SlidersHorizontal,
  TrendingUp,
} from "lucide-react";
import { use } from "react";
import { Link } from "react-router-dom";

import { call, rpc } from "../api/client";
import type { Job } from "../api/messages";
import { isFinished, rememberJob } from "../api/queries";
import { draftOf } from "../submit/draft";
import {
  experimentOn,
  forEveryBoard,
  rerun,
  submitAll,
  withChanges,
  without,
} from "../submit/jobs";
import { OpenForm } from "../submit/Submissions";
import { trendPath } from "../trends/series";
import { ActionButton } from "../ui/ActionButton";
import { comparePath, jobPath, resultPath, useUrlQuery } from "../ui/url";
import { Downloads } from "./Downloads";
import { isCompiledHere } from "./profile";

async function cancel({ id }: Job): Promise<undefined> {
  rememberJob(await call(rpc.cancelJob, { id }));
}

async function tryEveryBoard(job: Job): Promise<string> {
  // These describe the job's own target.
  const spec = withChanges(experimentOn(job), without("target-file", "region"));
  return resultPath(await submitAll(await forEveryBoard(spec)));
}

/** What a token that may submit can do with the job. */
function Changes({ job }: { job: Job }) {
  const openForm = use(OpenForm);
  if (!openForm) return null;
  if (!isFinished(job)) {
    return (
      <ActionButton act={() => cancel(job)} failure="Not cancelled">
        <Ban />
        Cancel
      </ActionButton>
    );
  }
  return (
    <>
      {job.report && isCompiledHere(job.report) && (
        <ActionButton act={() => tryEveryBoard(job)} failure="Not submitted">
          <CircuitBoard />
          Try all boards
        </ActionButton>
      )}
      {job.spec?.action !== "PROFILE" && (
        <button onClick={() => openForm(draftOf(job))}>
          <SlidersHorizontal />
          Change options
        </button>
      )}
      <ActionButton act={async () => jobPath((await rerun(job)).id)} failure="Not rerun">
        <RotateCw />
        Rerun
      </ActionButton>
    </>
  );
}

export function JobActions({ job }: { job: Job }) {
  const query = useUrlQuery();
  const { report } = job;
  const download = query.get("download");
  const downloading = download === "now" || (download === "when-done" && isFinished(job));
  return (
    <>
      {report && (
        <>
          <Link className="button" to={comparePath(undefined, job.id)}>
            <GitCompareArrows />
            Compare
          </Link>
          <Link
            className="button"
            to={trendPath({ ...report, branch: report.source?.branch ?? "" })}
          >
            <TrendingUp />
            Trend
          </Link>
        </>
      )}
      <Changes job={job} />
      <button onClick={() => query.set({ download: "now" })}>
        <Download />
        Download
      </button>
      {downloading && <Downloads job={job} onClose={() => query.set({ download: "" })} />}
    </>
  );
}
