import { useMemo } from "react";

import { capitalized, count, counted, moduleOf, percent, sourceLine } from "../ui/format";
import { Card, Meter } from "../ui/layout";
import { LongTable, type SortableColumn } from "../ui/LongTable";
import { SearchBox } from "../ui/SearchBox";
import { useUrlQuery } from "../ui/url";
import { moduleColumn, numberColumn, sourceColumn, textColumn } from "../ui/columns";
import { type Costs, type Step, UNIT_NAMES, type ViewProps } from "./profile";
import { Timeline } from "./Timeline";
import { waitsColumn, waitsText } from "./waits";

function columnsOf({ steps, unit, total, highest }: Costs): SortableColumn<Step>[] {
  const figures = (["cycles", "instructions", "macs"] as const)
    .filter((figure) => steps.some((step) => step[figure] !== undefined))
    .map((figure) => ({
      ...numberColumn<Step>(figure, capitalized(UNIT_NAMES[figure]), (step) => step[figure], count),
      minor: figure !== unit,
    }));
  const share: SortableColumn<Step> = {
    ...numberColumn("share", "Share", (step) => step.cost, count),
    width: 130,
    minor: true,
    cell: (step) =>
      step[unit] !== undefined && (
        <span className="usage">
          <Meter fraction={step.cost / highest} />
          <span>{percent(step.cost / total || 0)}</span>
        </span>
      ),
  };
  return [
    { ...numberColumn("step", "Step", (step) => step.index, String), width: 72 },
    moduleColumn(),
    { ...textColumn("op", "Operator", (step) => step.op), width: 180, minor: true },
    { ...textColumn("kernel", "Kernel", (step) => step.kernel), width: 170, minor: true },
    sourceColumn(),
    share,
    ...figures,
    ...(steps.some((step) => step.runs !== undefined)
      ? [{ ...numberColumn<Step>("runs", "Runs", (step) => step.runs, count), minor: true }]
      : []),
    ...(steps.some((step) => waitsText(step.split)) ? [waitsColumn<Step>()] : []),
  ];
}

function matching(steps: Step[], search: string): Step[] {
  const wanted = search.trim().toLowerCase();
  return steps.filter(({ name, op, kernel, origin }) =>
    [name, op, kernel, moduleOf(origin), sourceLine(origin)].some((text) =>
      text.toLowerCase().includes(wanted),
    ),
  );
}

export function LayersView(props: ViewProps) {
  const { costs, selected, select } = props;
  const query = useUrlQuery();
  const search = query.get("q");
  const columns = useMemo(() => columnsOf(costs), [costs]);
  const rows = useMemo(() => matching(costs.steps, search), [costs, search]);

  return (
    <>
      {costs.total > 0 && <Timeline {...props} />}
      <Card
        title="Layers"
        remark={(search ? `${count(rows.length)} of ` : "") + counted(costs.steps.length, "layer")}
        tools={<SearchBox label="Filter" value={search} onChange={(q) => query.set({ q })} />}
      >
        <LongTable
          label="Layers"
          columns={columns}
          rows={rows}
          defaultSort={`-${costs.unit}`}
          isSelected={(step) => step === selected}
          onSelect={(step) => select(step.index)}
        />
        {rows.length === 0 && (
          <p className="note">No layer matches. Try part of a module, operator, kernel or file.</p>
        )}
      </Card>
    </>
  );
}
