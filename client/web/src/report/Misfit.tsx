// Why a program does not fit, and the changes that Paddock has tried.
import type { ReactNode } from "react";

import type {
  Job,
  Misfit,
  OptionChange,
  Remedy,
  Shortfall,
  Shortfall_Occupant,
} from "../api/messages";
import { spelledOption } from "../api/options";
import { useMaySubmit } from "../api/queries";
import { experimentOn, submit, withChanges } from "../submit/jobs";
import { ActionButton } from "../ui/ActionButton";
import { Badge } from "../ui/Badge";
import { ABSENT, count, decibels, exactBytes, moduleOf, sentence } from "../ui/format";
import { Card, Usage } from "../ui/layout";
import { Prose } from "../ui/Prose";
import { type Column, Table } from "../ui/Table";
import { jobPath } from "../ui/url";

export function shortfallsText({ shortfalls }: Misfit): string {
  const parts = shortfalls.map(
    ({ memory, neededBytes, capacityBytes }) =>
      `${exactBytes(neededBytes - capacityBytes)} short of ${memory}`,
  );
  return parts.join(", and ");
}

/** The daemon's advice without its lists, which are tables here. */
export function misfitAdvice({ remedies }: Misfit, advice: string): string {
  const sentences = advice.split("\n").filter((line) => !/^ |:$/.test(line));
  if (remedies.some(({ fits }) => fits)) sentences.unshift("Apply a remedy that fits.");
  return sentences.join(" ");
}

interface ApplyProps {
  job: Job;
  changes: OptionChange[];
  label?: string;
  children: ReactNode;
}

/** Submits the same files again, with a remedy's options. */
export function ApplyButton({ job, changes, label, children }: ApplyProps) {
  const apply = async () => jobPath((await submit(withChanges(experimentOn(job), changes))).id);
  return (
    useMaySubmit() && (
      <ActionButton act={apply} failure="Not applied" aria-label={label}>
        {children}
      </ActionButton>
    )
  );
}

function RemedyName({ remedy: { title, options } }: { remedy: Remedy }) {
  const changes = options.map(({ name, value }) =>
    value ? spelledOption(name, value) : `without ${spelledOption(name)}`,
  );
  return (
    <>
      <strong>{title}</strong>
      <small>{changes.join(", ")}</small>
    </>
  );
}

function RemedyResult({ remedy: { fits, obstacle } }: { remedy: Remedy }) {
  if (fits) return <Badge tone="good">Fits</Badge>;
  return <Prose text={sentence(obstacle)} />;
}

function remedyColumns(job: Job): Column<Remedy>[] {
  return [
    { title: "Change", cell: (remedy) => <RemedyName remedy={remedy} /> },
    { title: "Result", cell: (remedy) => <RemedyResult remedy={remedy} /> },
    {
      title: "RAM",
      numeric: true,
      minor: true,
      // A remedy with which the model did not compile has no figures.
      cell: ({ ramBytes, ramCapacityBytes }) =>
        ramBytes === 0 ? ABSENT : <Usage used={ramBytes} capacity={ramCapacityBytes} />,
    },
    {
      title: "Flash",
      numeric: true,
      minor: true,
      cell: ({ flashBytes, flashCapacityBytes }) =>
        flashBytes === undefined ? (
          ABSENT
        ) : (
          <Usage used={flashBytes} capacity={flashCapacityBytes} />
        ),
    },
    {
      title: "Signal to noise",
      numeric: true,
      minor: true,
      cell: ({ sqnrDb }) => (sqnrDb === undefined ? ABSENT : decibels(sqnrDb)),
    },
    {
      title: "",
      numeric: true,
      cell: ({ title, options }) => (
        <ApplyButton job={job} changes={options} label={`Apply: ${title}`}>
          Apply
        </ApplyButton>
      ),
    },
  ];
}

const OCCUPANT_COLUMNS: Column<Shortfall_Occupant>[] = [
  { title: "Largest", cell: ({ name }) => <span className="name">{name}</span> },
  { title: "Module", cell: ({ origin }) => moduleOf(origin) },
  { title: "Size", numeric: true, cell: ({ sizeBytes }) => exactBytes(sizeBytes) },
];

function ShortfallCard({ shortfall }: { shortfall: Shortfall }) {
  const { memory, neededBytes, capacityBytes, largest, others, peakStep } = shortfall;
  const remarks = [
    `It needs ${exactBytes(neededBytes)}, and has ${exactBytes(capacityBytes)}`,
    peakStep !== undefined && `fullest at step ${peakStep}`,
  ];
  return (
    <Card
      title={`Short of ${memory}`}
      remark={remarks.filter(Boolean).join(" · ")}
      tools={<Badge tone="bad">By {exactBytes(neededBytes - capacityBytes)}</Badge>}
    >
      <Table label={`Largest in ${memory}`} columns={OCCUPANT_COLUMNS} rows={largest} />
      {others > 0 && <p className="note">And {count(others)} smaller.</p>}
    </Card>
  );
}

export function MisfitCards({ job, misfit }: { job: Job; misfit: Misfit }) {
  return (
    <>
      {misfit.remedies.length > 0 && (
        <Card title="Remedies" remark="Paddock has compiled the model with each">
          <Table label="Remedies" columns={remedyColumns(job)} rows={misfit.remedies} />
        </Card>
      )}
      <div className="halves">
        {misfit.shortfalls.map((shortfall) => (
          <ShortfallCard key={shortfall.memory} shortfall={shortfall} />
        ))}
      </div>
    </>
  );
}
