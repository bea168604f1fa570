import { useQuery } from "@tanstack/react-query";
import { TrendingUp } from "lucide-react";
import { Link, Navigate, useNavigate } from "react-router-dom";

import { rpc } from "../api/client";
import type { Job, Series } from "../api/messages";
import { isFinished, rpcQuery } from "../api/queries";
import { Delta } from "../compare/Delta";
import { cyclesOf, JobStatus, ramOf } from "../jobs/labels";
import { ABSENT, counted, exactBytes } from "../ui/format";
import { Card, Field, Page } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { comparePath, jobPath, useUrlQuery } from "../ui/url";
import { type Trend, trendPath, trendsOf } from "./series";
import { commitOf, TrendChart, TrendLegend } from "./TrendChart";

const MAX_JOBS = 200;
const POLL_MS = 10_000;
/** These change with the cycles. */
const ECHOES = ["latency", "instructions"];

/** From the widest choice to the narrowest. */
const PARTS: { field: keyof Series; label: string }[] = [
  { field: "project", label: "Project" },
  { field: "modelName", label: "Model" },
  { field: "target", label: "Target" },
  { field: "branch", label: "Branch" },
];

function SeriesPicker({ all, chosen }: { all: Series[]; chosen: Series }) {
  const navigate = useNavigate();
  const likeness = (series: Series) =>
    PARTS.filter(({ field }) => series[field] === chosen[field]).length;
  return PARTS.map(({ field, label }, depth) => {
    const within = [chosen, ...all].filter((series) =>
      PARTS.slice(0, depth).every((part) => series[part.field] === chosen[part.field]),
    );
    const values = [...new Set(within.map((series) => series[field]))].sort();
    const choose = (value: string) => {
      const [closest] = within
        .filter((series) => series[field] === value)
        .sort((a, b) => likeness(b) - likeness(a));
      if (closest) navigate(trendPath(closest));
    };
    return (
      <Field key={field} label={label}>
        <select value={chosen[field]} onChange={(event) => choose(event.target.value)}>
          {values.map((value) => (
            <option key={value} value={value}>
              {value || "(none)"}
            </option>
          ))}
        </select>
      </Field>
    );
  });
}

/** The figures in which a job differs from the one before. */
function Changes({ job, trends }: { job: Job; trends: Trend[] }) {
  const changes = trends.flatMap(({ figure, title, points }) => {
    const { value, previous } = points.find((point) => point.job === job) ?? {};
    if (!previous || previous.value === value || ECHOES.includes(figure)) return [];
    return (
      <small key={title}>
        {title} <Delta before={previous.value} after={value} />
      </small>
    );
  });
  return changes.length > 0 ? changes : ABSENT;
}

function JobList({ jobs, trends }: { jobs: Job[]; trends: Trend[] }) {
  const columns: Column<Job>[] = [
    {
      title: "Commit",
      cell: (job) => (
        <Link className="name" to={jobPath(job.id)}>
          <code>{commitOf(job)}</code>
        </Link>
      ),
    },
    { title: "Status", cell: (job) => <JobStatus job={job} /> },
    { title: "Cycles", numeric: true, cell: (job) => cyclesOf(job.summary) },
    { title: "RAM", numeric: true, minor: true, cell: (job) => exactBytes(ramOf(job.summary)) },
    {
      title: "Flash",
      numeric: true,
      minor: true,
      cell: (job) => exactBytes(job.summary?.flashBytes),
    },
    {
      title: "Change",
      numeric: true,
      minor: true,
      cell: (job) => <Changes job={job} trends={trends} />,
    },
    { title: "Submitted", numeric: true, minor: true, cell: (job) => <Time date={job.created} /> },
    {
      title: "",
      numeric: true,
      minor: true,
      cell(job) {
        const previous = jobs.slice(0, jobs.indexOf(job)).findLast(({ summary }) => summary);
        return (
          job.summary && previous && <Link to={comparePath(previous.id, job.id)}>What changed</Link>
        );
      },
    },
  ];
  return (
    <Card title="Jobs" remark={`The latest ${counted(jobs.length, "finished job")}`}>
      <Table label="Jobs" columns={columns} rows={jobs.toReversed()} keyOf={(job) => job.id} />
    </Card>
  );
}

function NoHistory() {
  return (
    <Empty icon={TrendingUp} title="No history yet">
      Each finished job of a model adds a point. Run{" "}
      <code>paddock run model.pt2 --server HOST:PORT</code> for every commit in CI.
    </Empty>
  );
}

function Charts({ jobs }: { jobs: Job[] }) {
  const trends = trendsOf(jobs);
  return (
    <>
      {trends.length > 0 && <TrendLegend />}
      <div className="halves">
        {trends.map((trend) => (
          <TrendChart key={trend.title} trend={trend} jobs={jobs} />
        ))}
      </div>
      <JobList jobs={jobs} trends={trends} />
    </>
  );
}

function History({ series }: { series: Series }) {
  const history = useQuery({
    ...rpcQuery(rpc.listJobs, { ...series, withoutBranch: !series.branch, pageSize: MAX_JOBS }),
    select: ({ jobs }) => jobs.filter(isFinished).reverse(),
    refetchInterval: POLL_MS,
  });
  return (
    <Loaded query={history} what="the history">
      {(jobs) => (jobs.length === 0 ? <NoHistory /> : <Charts jobs={jobs} />)}
    </Loaded>
  );
}

function ChosenSeries({ all }: { all: Series[] }) {
  const { get } = useUrlQuery();
  const chosen = {
    project: get("project"),
    modelName: get("model"),
    target: get("target"),
    branch: get("branch"),
  };
  const matching = all.filter((series) =>
    PARTS.every(({ field }) => !chosen[field] || series[field] === chosen[field]),
  );
  const [latest] = matching;
  if (latest && !matching.some((series) => trendPath(series) === trendPath(chosen))) {
    return <Navigate to={trendPath(latest)} replace />;
  }
  // An empty filter would mix the jobs of many series.
  if (!chosen.project || !chosen.modelName || !chosen.target) return <NoHistory />;
  return (
    <>
      <div className="series-picker">
        <SeriesPicker all={all} chosen={chosen} />
      </div>
      <History series={chosen} />
    </>
  );
}

export function TrendsPage() {
  const list = useQuery({ ...rpcQuery(rpc.listSeries, {}), refetchInterval: POLL_MS });
  return (
    <Page title="Trends">
      <Loaded query={list} what="the models">
        {({ series }) => (
          <ChosenSeries all={series.filter(({ modelName, target }) => modelName && target)} />
        )}
      </Loaded>
    </Page>
  );
}
