// The unfinished jobs, and why they wait.
import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router-dom";

import { rpc } from "../api/client";
import type { Job, Job_State, QueueDepth } from "../api/messages";
import { LIST_POLL_MS, rpcQuery, useServer } from "../api/queries";
import { OWN_TARGET, targetOf } from "../jobs/labels";
import { count, sentence, words } from "../ui/format";
import { Card } from "../ui/layout";
import { type Column, Table } from "../ui/Table";
import { href } from "../ui/url";

const JOBS_READ = 200;
const NOTES_SHOWN = 3;
const USUAL_REASONS: Partial<Record<Job_State, string>> = {
  QUEUED: "For a free compiler",
  WAITING_FOR_WORKER: "For a free device that can run it",
};

/** The row's jobs that the caller may see. The rows of one state share a call. */
function useVisibleJobs({ state, target }: QueueDepth): Job[] | undefined {
  return useQuery({
    ...rpcQuery(rpc.listJobs, { state, pageSize: JOBS_READ }),
    refetchInterval: LIST_POLL_MS,
  }).data?.jobs.filter((job) => targetOf(job) === (target || OWN_TARGET));
}

function State({ depth }: { depth: QueueDepth }) {
  const { state, target } = depth;
  const seesAll = !useServer().data?.caller?.projects.length;
  const jobs = useVisibleJobs(depth);
  if (seesAll || jobs?.length) {
    return <Link to={href("/jobs", { state: state.toLowerCase(), target })}>{words(state)}</Link>;
  }
  return (
    <>
      {words(state)}
      {jobs && <small>In other projects</small>}
    </>
  );
}

function Reasons({ depth }: { depth: QueueDepth }) {
  const notes = new Set(useVisibleJobs(depth)?.flatMap(({ note }) => note || []));
  if (notes.size === 0) return USUAL_REASONS[depth.state];
  return [...notes].slice(0, NOTES_SHOWN).map((note) => <p key={note}>{sentence(note)}</p>);
}

const COLUMNS: Column<QueueDepth>[] = [
  { title: "State", cell: (depth) => <State depth={depth} /> },
  { title: "Target", cell: ({ target }) => target || OWN_TARGET },
  { title: "Why it waits", minor: true, cell: (depth) => <Reasons depth={depth} /> },
  { title: "Jobs", numeric: true, cell: ({ jobs }) => count(jobs) },
];

export function Queue({ queue }: { queue: QueueDepth[] }) {
  return (
    <Card title="Queue" remark="The unfinished jobs of all projects">
      {queue.length === 0 ? (
        <p className="note">Every job has finished.</p>
      ) : (
        <Table label="Queue" columns={COLUMNS} rows={queue} />
      )}
    </Card>
  );
}
