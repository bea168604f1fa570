import { useMemo } from "react";

import type { Change, Comparison, LayerChange } from "../api/messages";
import { type Costs, UNIT_NAMES } from "../report/profile";
import { Badge, Callout } from "../ui/Badge";
import { moduleColumn, numberColumn, sourceColumn, textColumn } from "../ui/columns";
import { amount, count, sentence, signed, words } from "../ui/format";
import { Card } from "../ui/layout";
import { LongTable, type SortableColumn } from "../ui/LongTable";
import { largest } from "../ui/numbers";
import { type Column, Table } from "../ui/Table";
import { AccuracyChanges } from "./AccuracyChanges";
import { Delta } from "./Delta";

type Unit = Costs["unit"] | "constantBytes";

const MEASURES = { ...UNIT_NAMES, constantBytes: "bytes of constants" };

function Verdict({ change }: { change: Change }) {
  if (change.incomparable) return <span className="delta">not comparable</span>;
  return (
    <span className="change">
      {change.regressed && <Badge tone="bad">Regressed</Badge>}
      <Delta before={change.before} after={change.after} />
    </span>
  );
}

function Changes({
  title,
  nameOf,
  changes,
}: {
  title: string;
  nameOf: (name: string) => string;
  changes: Change[];
}) {
  const columns: Column<Change>[] = [
    { title: "Figure", cell: ({ name }) => nameOf(name) },
    { title: "Before", numeric: true, cell: ({ name, before }) => amount(name, before) },
    { title: "After", numeric: true, cell: ({ name, after }) => amount(name, after) },
    { title: "Change", numeric: true, cell: (change) => <Verdict change={change} /> },
  ];
  return (
    <Card title={title}>
      <Table label={title} columns={columns} rows={changes} />
    </Card>
  );
}

/** The best measure of time that both jobs have, from the same source; or bytes, for flash. */
function unitOf({ layers, totals }: Comparison): Unit {
  const isShared = (unit: Unit) => layers.some((layer) => layer[unit]?.incomparable === false);
  const hasChanged = (unit: Unit) =>
    layers.some(({ [unit]: each }) => each?.incomparable === false && each.before !== each.after);
  const hasRegressed = (name: string) =>
    totals.some((each) => each.name === name && each.regressed);
  const time = (["cycles", "instructions"] as const).find(isShared) ?? "macs";
  const isAboutFlash = hasRegressed("flash") && !["cycles", "instructions"].some(hasRegressed);
  return (isAboutFlash || !hasChanged(time)) && hasChanged("constantBytes")
    ? "constantBytes"
    : time;
}

function layerColumns(layers: LayerChange[], unit: Unit): SortableColumn<LayerChange>[] {
  const difference = ({ [unit]: change }: LayerChange) =>
    (change?.after ?? 0) - (change?.before ?? 0);
  const widest = largest(layers.map((layer) => Math.abs(difference(layer)))) || 1;
  const bar = (layer: LayerChange) => (
    <span className="usage">
      <span className="diverging minor" aria-hidden>
        <span
          className={difference(layer) > 0 ? "bad" : "good"}
          style={{ width: `${(50 * Math.abs(difference(layer))) / widest}%` }}
        />
      </span>
      <span>{signed(difference(layer))}</span>
    </span>
  );
  // Every layer has MACs, whereas one that an NPU fuses into another has no cycles.
  const relative = ({ [unit]: change, macs }: LayerChange) => {
    if (macs?.before === undefined) return <span className="delta">added</span>;
    if (macs.after === undefined) return <span className="delta">removed</span>;
    return <Delta before={change?.before} after={change?.after} />;
  };
  const ratio = (layer: LayerChange) => difference(layer) / Math.max(layer[unit]?.before ?? 0, 1);
  return [
    moduleColumn(),
    { ...textColumn("op", "Operator", (layer) => layer.op), width: 180, minor: true },
    sourceColumn(),
    { ...numberColumn("before", "Before", (layer) => layer[unit]?.before, count), minor: true },
    { ...numberColumn("after", "After", (layer) => layer[unit]?.after, count), minor: true },
    {
      ...numberColumn("difference", "Difference", (layer) => Math.abs(difference(layer)), count),
      width: undefined,
      cell: bar,
    },
    { ...numberColumn("change", "Change", ratio, count), cell: relative },
  ];
}

export function ComparisonView({ comparison }: { comparison: Comparison }) {
  const { caveats, totals, regions, layers, accuracy } = comparison;
  const unit = unitOf(comparison);
  const columns = useMemo(() => layerColumns(layers, unit), [layers, unit]);
  return (
    <>
      {caveats.length > 0 && (
        <Callout tone="warning" title="Compare with care">
          {caveats.map((caveat) => (
            <p key={caveat}>{sentence(caveat)}</p>
          ))}
        </Callout>
      )}
      <div className="halves">
        <Changes title="Totals" nameOf={words} changes={totals} />
        <Changes
          title="Regions"
          nameOf={String}
          changes={regions.filter(({ before = 0, after = 0 }) => before + after > 0)}
        />
      </div>
      {accuracy.length > 0 && <AccuracyChanges changes={accuracy} />}
      <Card title="Layers" remark={`Those that changed, in ${MEASURES[unit]}`}>
        {layers.length > 0 ? (
          <LongTable label="Layers" columns={columns} rows={layers} defaultSort="-difference" />
        ) : (
          <p className="note">No layer changed.</p>
        )}
      </Card>
    </>
  );
}
