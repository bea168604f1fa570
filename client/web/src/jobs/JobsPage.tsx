import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ChevronRight, ChevronsLeft, GitCompareArrows, Inbox, SearchX } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router-dom";

import { rpc } from "../api/client";
import type { Job } from "../api/messages";
import { LIST_POLL_MS, rpcQuery, useMaySubmit } from "../api/queries";
import { SubmitButton } from "../submit/Submissions";
import { bytes } from "../ui/format";
import { Page } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { comparePath, jobPath, useUrlQuery } from "../ui/url";
import { JobFilters, useJobFilters } from "./JobFilters";
import { Cycles, JobStatus, modelOf, ramOf, SourceLabel, targetOf } from "./labels";

const PAGE_SIZE = 25;

const COLUMNS: Column<Job>[] = [
  {
    title: "Model",
    cell: (job) => (
      <>
        <Link className="name" to={jobPath(job.id)}>
          {modelOf(job)}
        </Link>
        <small className="name">{targetOf(job)}</small>
      </>
    ),
  },
  { title: "Status", cell: (job) => <JobStatus job={job} /> },
  { title: "Source", minor: true, cell: (job) => <SourceLabel source={job.spec?.source} /> },
  { title: "Cycles", numeric: true, cell: (job) => <Cycles job={job} /> },
  { title: "RAM", numeric: true, minor: true, cell: (job) => bytes(ramOf(job.summary)) },
  { title: "Flash", numeric: true, minor: true, cell: (job) => bytes(job.summary?.flashBytes) },
  { title: "Submitted", numeric: true, minor: true, cell: (job) => <Time date={job.created} /> },
];

function pickColumn(picked: Job[], setPicked: (jobs: Job[]) => void): Column<Job> {
  const cell = (job: Job) => {
    const others = picked.filter(({ id }) => id !== job.id);
    return (
      <input
        type="checkbox"
        aria-label={`Compare job ${job.id}`}
        disabled={!job.summary}
        checked={others.length < picked.length}
        onChange={(event) => setPicked(event.target.checked ? [...others.slice(-1), job] : others)}
      />
    );
  };
  return { title: "", minor: true, cell };
}

function CompareLink({ picked }: { picked: Job[] }) {
  const [before, after] = picked.toSorted((a, b) => Number(a.created) - Number(b.created));
  if (!before) return null;
  if (!after) return <span className="remark">Tick one more to compare</span>;
  return (
    <Link className="button" to={comparePath(before.id, after.id)}>
      <GitCompareArrows />
      Compare the two
    </Link>
  );
}

function NoJobs({ filtered }: { filtered: boolean }) {
  const maySubmit = useMaySubmit();
  if (filtered) {
    const clear = (
      <Link className="button" to="/jobs">
        Clear the filters
      </Link>
    );
    return (
      <Empty icon={SearchX} title="No job matches" action={clear}>
        Each word must be part of a model, target or branch, or the start of a commit or id.
      </Empty>
    );
  }
  return (
    <Empty icon={Inbox} title="No jobs yet">
      {maySubmit
        ? "Drop a .pt2, .tflite or .onnx file on this page, or send one with "
        : "They appear here once someone runs "}
      <code>paddock run model.pt2 --server HOST:PORT</code>
    </Empty>
  );
}

function Pager({ next }: { next: string }) {
  const query = useUrlQuery();
  return (
    <nav className="pager" aria-label="Pages">
      {query.get("page") && (
        <Link className="button" to={query.link({ page: "" })}>
          <ChevronsLeft />
          Newest
        </Link>
      )}
      {next && (
        <Link className="button" to={query.link({ page: next })} onClick={() => scrollTo(0, 0)}>
          Older
          <ChevronRight />
        </Link>
      )}
    </nav>
  );
}

export function JobsPage() {
  const filters = useJobFilters();
  const pageToken = useUrlQuery().get("page");
  const list = useQuery({
    ...rpcQuery(rpc.listJobs, { ...filters, pageToken, pageSize: PAGE_SIZE }),
    refetchInterval: LIST_POLL_MS,
    placeholderData: keepPreviousData,
  });
  const [picked, setPicked] = useState<Job[]>([]);

  return (
    <Page
      title="Jobs"
      actions={
        <>
          <CompareLink picked={picked} />
          <SubmitButton />
        </>
      }
    >
      <JobFilters listed={list.data?.jobs ?? []} />
      <Loaded query={list} what="the jobs">
        {({ jobs, nextPageToken }) => (
          <>
            <div className="card jobs" aria-busy={list.isPlaceholderData}>
              {jobs.length === 0 ? (
                <NoJobs filtered={Object.keys(filters).length > 0 || pageToken !== ""} />
              ) : (
                <Table
                  label="Jobs"
                  columns={[pickColumn(picked, setPicked), ...COLUMNS]}
                  rows={jobs}
                  keyOf={(job) => job.id}
                />
              )}
            </div>
            <Pager next={nextPageToken} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
