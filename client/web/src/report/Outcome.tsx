// What a reader must know before the figures: how far the job is, or what went wrong.
import { useMutation } from "@tanstack/react-query";
import { Circle, CircleCheck, LoaderCircle } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "react-router-dom";

import { call, rpc } from "../api/client";
import type { Failure, Job, Job_State, Verdict } from "../api/messages";
import { rememberJob, useMaySubmit } from "../api/queries";
import { failureTitle } from "../jobs/labels";
import { canApply, without } from "../submit/jobs";
import { Callout } from "../ui/Badge";
import { Dialog } from "../ui/Dialog";
import { sentence, withGroupedBytes, words } from "../ui/format";
import { Field } from "../ui/layout";
import { Prose } from "../ui/Prose";
import { Refusal } from "../ui/states";
import { Time } from "../ui/Time";
import { ApplyButton, misfitAdvice, shortfallsText } from "./Misfit";

const STAGES: Job_State[] = ["QUEUED", "COMPILING", "WAITING_FOR_WORKER", "RUNNING", "CHECKING"];

export function Progress({ job }: { job: Job }) {
  const stages = job.spec?.action === "COMPILE" ? STAGES.slice(0, 2) : STAGES;
  const now = stages.indexOf(job.state);
  return (
    <>
      {job.note && (
        <Callout
          tone="info"
          action={
            <Link className="button" to="/farm">
              See the farm
            </Link>
          }
        >
          <p>{sentence(job.note)}</p>
        </Callout>
      )}
      <div className="card progress">
        <ol>
          {stages.map((stage, index) => (
            <li
              key={stage}
              className={index < now ? "good" : index === now ? "busy" : ""}
              aria-current={index === now && "step"}
            >
              {index < now ? <CircleCheck /> : index === now ? <LoaderCircle /> : <Circle />}
              {words(stage)}
            </li>
          ))}
        </ol>
        <p className="remark">
          The report appears here when the job ends. You need not keep the page open.
        </p>
      </div>
    </>
  );
}

function AcceptDialog({ id, onClose }: { id: string; onClose: () => void }) {
  const [reason, setReason] = useState("");
  const accepting = useMutation({
    mutationFn: () => call(rpc.acceptRegression, { id, reason }),
    onSuccess: rememberJob,
  });
  return (
    <Dialog title="Accept the regression" onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          accepting.mutate();
        }}
      >
        <p>
          For up to 30 days, later jobs of this model, target and branch may then do as badly as
          this one, and pass. So may the merge.
        </p>
        <Field label="Why it is intended" hint="optional">
          <input
            data-autofocus
            value={reason}
            onChange={(event) => setReason(event.target.value)}
          />
        </Field>
        <Refusal title="Not accepted" error={accepting.error} />
        <button className="primary" disabled={accepting.isPending}>
          Accept
        </button>
      </form>
    </Dialog>
  );
}

function AcceptButton({ id }: { id: string }) {
  const [open, setOpen] = useState(false);
  return (
    useMaySubmit() && (
      <>
        <button onClick={() => setOpen(true)}>Accept…</button>
        {open && <AcceptDialog id={id} onClose={() => setOpen(false)} />}
      </>
    )
  );
}

/** What to do, and the button that does it. The daemon's advice for a regression names commands. */
function adviceFor(job: Job, { kind, remedy }: Failure): [text: string, button?: ReactNode] {
  if (job.acceptance) return [""];
  if (job.report?.misfit && job.spec?.options?.noRemedies) {
    return [
      "Paddock has not tried whether other options make it fit.",
      <ApplyButton job={job} changes={without("no-remedies")}>
        Look for remedies
      </ApplyButton>,
    ];
  }
  if (job.report?.misfit) return [misfitAdvice(job.report.misfit, remedy)];
  if (kind === "REGRESSED" && job.spec?.baseline?.report) {
    return ["If this is intended, download report.json, and use that as the baseline."];
  }
  if (kind === "REGRESSED")
    return ["If this is intended, accept it.", <AcceptButton id={job.id} />];
  return [remedy, kind === "INACCURATE" && <AccuracyRemedy job={job} />];
}

function AccuracyRemedy({ job }: { job: Job }) {
  const changes = job.report?.accuracy?.remedyOptions ?? [];
  return (
    canApply(job, changes) && (
      <ApplyButton job={job} changes={changes}>
        Apply the remedy
      </ApplyButton>
    )
  );
}

function FailureNotice({ job, failure }: { job: Job; failure: Failure }) {
  const { acceptance } = job;
  const misfit = job.report?.misfit;
  const cause = misfit ? `It is ${shortfallsText(misfit)}.` : failure.cause;
  const [advice, button] = adviceFor(job, failure);
  return (
    <Callout tone={acceptance ? "warning" : "bad"} title={failureTitle(job)} action={button}>
      <p>{withGroupedBytes(sentence(cause))}</p>
      {failure.place && (
        <p>
          <strong>Where:</strong> {failure.place}
        </p>
      )}
      {advice && (
        <p>
          <strong>What to do:</strong> <Prose text={advice} />
        </p>
      )}
      {acceptance && (
        <p>
          <strong>Accepted</strong> {acceptance.by && `by ${acceptance.by} `}
          <Time date={acceptance.time} />
          {acceptance.reason && `: ${acceptance.reason}`}
        </p>
      )}
    </Callout>
  );
}

/** A failure has a notice of its own, so its headline is left out. */
function VerdictNotice({ job, verdict }: { job: Job; verdict: Verdict }) {
  const { status, headline, checked, unchecked } = verdict;
  const passed = status === "PASSED" || status === "PARTLY_CHECKED";
  if (!passed && checked.length + unchecked.length === 0) return null;
  const lines = (label: string, sentences: string[]) =>
    sentences.map((text) => (
      <p key={text}>
        <strong>{label}:</strong> <Prose text={text} />
      </p>
    ));
  return (
    <Callout
      tone={status === "PASSED" ? "good" : passed ? "warning" : "neutral"}
      title={passed ? headline : undefined}
      action={passed && <AccuracyRemedy job={job} />}
    >
      {lines("Checked", checked)}
      {lines("Caveat", unchecked)}
    </Callout>
  );
}

export function Outcome({ job }: { job: Job }) {
  const notes = job.report?.notes ?? [];
  return (
    <>
      {job.failure && <FailureNotice job={job} failure={job.failure} />}
      {job.state === "CANCELLED" && (
        <Callout tone="neutral">
          <p>This job was cancelled before it had a result. Rerun it to get one.</p>
        </Callout>
      )}
      {job.report?.verdict && <VerdictNotice job={job} verdict={job.report.verdict} />}
      {notes.length > 0 && (
        <Callout tone="info">
          {notes.map((note) => (
            <p key={note}>{note}</p>
          ))}
        </Callout>
      )}
    </>
  );
}
