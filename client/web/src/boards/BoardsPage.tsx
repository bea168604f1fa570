// One model on several targets, side by side.
import { useQueries } from "@tanstack/react-query";
import { CircuitBoard } from "lucide-react";
import { Link } from "react-router-dom";

import type { Job } from "../api/messages";
import { isFinished, jobQuery } from "../api/queries";
import { Cycles, JobStatus, modelOf, targetOf } from "../jobs/labels";
import { shortfallsText } from "../report/Misfit";
import { flashRoom, ramRooms } from "../report/rooms";
import { ABSENT, counted, duration, percent, sentence, significant } from "../ui/format";
import { Card, Page, Usage } from "../ui/layout";
import { sum } from "../ui/numbers";
import { Prose } from "../ui/Prose";
import { Empty, Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { jobPath, useUrlQuery } from "../ui/url";

const MOST_JOBS = 50;
/** So many polls at once must stay within a token's rate of calls. */
const POLL_MS = 1000;

function Status({ job }: { job: Job }) {
  const { misfit } = job.report ?? {};
  const reason = misfit ? shortfallsText(misfit) : (job.failure?.cause ?? job.note);
  return (
    <>
      <JobStatus job={job} />
      {reason && (
        <small className="fault">
          <Prose text={sentence(reason)} />
        </small>
      )}
    </>
  );
}

function Latency({ job: { report, summary } }: { job: Job }) {
  const { milliseconds, clockHz = 0, cycleError } = report?.profile ?? {};
  if (milliseconds === undefined) return ABSENT;
  return (
    <>
      {summary?.partialCycles && "over "}
      {duration(milliseconds)}
      <small>
        at {significant(clockHz / 1e6)} MHz
        {cycleError !== undefined && `, up to ${percent(cycleError)} off`}
      </small>
    </>
  );
}

function Ram({ job: { report } }: { job: Job }) {
  const rooms = report?.memory ? ramRooms(report.memory) : [];
  if (rooms.length === 0) return ABSENT;
  const isLimited = rooms.every(({ capacity }) => capacity !== undefined);
  const capacity = isLimited ? sum(rooms.map(({ capacity = 0 }) => capacity)) : undefined;
  return <Usage used={sum(rooms.map(({ used }) => used))} capacity={capacity} />;
}

const COLUMNS: Column<Job>[] = [
  {
    title: "Board",
    cell: (job) => (
      <Link className="name" to={jobPath(job.id)}>
        {targetOf(job)}
      </Link>
    ),
  },
  { title: "Status", cell: (job) => <Status job={job} /> },
  { title: "Time", numeric: true, cell: (job) => <Latency job={job} /> },
  { title: "Cycles", numeric: true, minor: true, cell: (job) => <Cycles job={job} /> },
  { title: "RAM", numeric: true, minor: true, cell: (job) => <Ram job={job} /> },
  {
    title: "Flash",
    numeric: true,
    minor: true,
    cell: ({ report }) => (report?.memory ? <Usage {...flashRoom(report.memory)} /> : ABSENT),
  },
];

/** Those that passed come first, the fastest at the top. Rows keep still until all have ended. */
function ranked(jobs: Job[]): Job[] {
  if (!jobs.every(isFinished)) return jobs;
  const hasFailed = (job: Job) => Number(job.state !== "SUCCEEDED");
  const time = ({ summary }: Job) => summary?.milliseconds ?? Number.MAX_VALUE;
  return jobs.toSorted((a, b) => hasFailed(a) - hasFailed(b) || time(a) - time(b));
}

function Boards({ jobs }: { jobs: Job[] }) {
  const passed = jobs.filter(({ state }) => state === "SUCCEEDED").length;
  const unfinished = jobs.length - jobs.filter(isFinished).length;
  const remark = `Passes on ${passed} of ${counted(jobs.length, "board")}`;
  return (
    <Card
      title={[...new Set(jobs.map(modelOf))].join(", ")}
      remark={unfinished > 0 ? `${remark}, with ${unfinished} to go` : remark}
    >
      <Table label="Boards" columns={COLUMNS} rows={ranked(jobs)} keyOf={(job) => job.id} />
    </Card>
  );
}

export function BoardsPage() {
  const ids = [...new Set(useUrlQuery().get("jobs").split(","))].filter(Boolean);
  const queries = useQueries({
    queries: ids.slice(0, MOST_JOBS).map((id) => jobQuery(id, POLL_MS)),
  });
  const worst =
    queries.find(({ data }) => !data) ?? queries.find(({ error }) => error) ?? queries[0];
  return (
    <Page title="Boards">
      {worst ? (
        <Loaded query={worst} what="the jobs">
          {() => <Boards jobs={queries.flatMap(({ data }) => data ?? [])} />}
        </Loaded>
      ) : (
        <Empty icon={CircuitBoard} title="No jobs are named">
          Submit a model for all boards, or open a job and try it on all boards.
        </Empty>
      )}
    </Page>
  );
}
