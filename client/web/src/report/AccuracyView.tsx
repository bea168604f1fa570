import { scaleLinear } from "d3-scale";
import { Target } from "lucide-react";
import { useMemo } from "react";

import type { Accuracy, LayerAccuracy, OutputAccuracy } from "../api/messages";
import { itemTicks, Legend, useZoom, ZoomButtons } from "../charts/parts";
import { type Box, type Hit, outline, Plot } from "../charts/Plot";
import { Badge } from "../ui/Badge";
import { moduleColumn, numberColumn, sourceColumn, textColumn } from "../ui/columns";
import {
  ABSENT,
  counted,
  dataOf,
  decibels,
  EXACT_DB,
  moduleOf,
  percent,
  significant,
  sourceLine,
} from "../ui/format";
import { moveByKeys } from "../ui/keys";
import { Card, Facts } from "../ui/layout";
import { LongTable, type SortableColumn } from "../ui/LongTable";
import { clamp, largest } from "../ui/numbers";
import { Empty } from "../ui/states";
import { type Column, Table } from "../ui/Table";
import { ConfusionMatrix } from "./ConfusionMatrix";
import type { Step, ViewProps } from "./profile";
import { referenceOf } from "./Verdict";

const HEIGHT = 170;

interface Row extends LayerAccuracy {
  index: number;
  worst: boolean;
  /** The costliest of the profile's layers that compute it. None, if it was fused away. */
  step: Step | undefined;
}

function channelText({ worstChannel }: OutputAccuracy): string {
  if (!worstChannel) return ABSENT;
  return `${decibels(worstChannel.sqnrDb)} at ${worstChannel.index} of axis ${worstChannel.axis}`;
}

function OutputName({ output: { name, shortfall, doubt } }: { output: OutputAccuracy }) {
  return (
    <span title={shortfall || doubt}>
      {name} {shortfall && <Badge tone="bad">Fails</Badge>}
      {doubt && <Badge tone="warning">In doubt</Badge>}
    </span>
  );
}

const OUTPUT_COLUMNS: Column<OutputAccuracy>[] = [
  { title: "Output", cell: (output) => <OutputName output={output} /> },
  { title: "Signal to noise", numeric: true, cell: (output) => decibels(output.sqnrDb) },
  {
    title: "Floor",
    numeric: true,
    minor: true,
    cell: ({ floorDb }) => (floorDb === undefined ? ABSENT : decibels(floorDb)),
  },
  { title: "Worst channel", numeric: true, cell: channelText },
  {
    title: "Equal",
    numeric: true,
    minor: true,
    cell: ({ equal }) => (equal === undefined ? ABSENT : percent(equal)),
  },
  { title: "Cosine", numeric: true, minor: true, cell: (output) => output.cosine.toFixed(5) },
  { title: "Largest error", numeric: true, cell: (output) => significant(output.maxError) },
];

const LAYER_COLUMNS: SortableColumn<Row>[] = [
  { ...numberColumn("order", "Order", (row) => row.index, String), width: 80 },
  moduleColumn(),
  { ...textColumn("op", "Operator", (row) => row.op), minor: true },
  sourceColumn(),
  { ...textColumn("dtype", "Type", (row) => row.dtype), width: 80, minor: true },
  { ...numberColumn("clipped", "Clipped", (row) => row.clipped, percent), minor: true },
  { ...numberColumn("own", "Alone", (row) => row.ownSqnrDb, decibels), minor: true },
  { ...numberColumn("sqnr", "Signal to noise", (row) => row.sqnrDb, decibels), width: 140 },
];

function rowsOf({ layers, worstLayer }: Accuracy, steps: Step[]): Row[] {
  const byNode = new Map(
    steps.toSorted((a, b) => a.cost - b.cost).map((step) => [step.origin?.node, step]),
  );
  return layers.map((layer, index) => ({
    ...layer,
    index,
    worst: index === worstLayer,
    step: byNode.get(layer.origin?.node),
  }));
}

function RowTip({ row }: { row: Row }) {
  return (
    <>
      <strong>{moduleOf(row.origin)}</strong>
      <Facts
        facts={[
          ["Operator", `${row.op}, ${row.dtype}`],
          ["Source", sourceLine(row.origin)],
          ["Signal to noise", decibels(row.sqnrDb)],
          ["With its own rounding alone", decibels(row.ownSqnrDb)],
          ["Clipped", percent(row.clipped)],
        ]}
      />
    </>
  );
}

interface ChartProps {
  rows: Row[];
  current: Row | undefined;
  pick: (row: Row | undefined) => void;
}

function Chart({ rows, current, pick }: ChartProps) {
  const zoom = useZoom();
  // An exact layer would dwarf the rest, and is cut off at the top.
  const highest = largest(rows.map(({ sqnrDb }) => (sqnrDb < EXACT_DB ? sqnrDb : 0)));
  const y = scaleLinear([0, Math.max(highest, 10)], [HEIGHT, 8])
    .nice(4)
    .clamp(true);
  const barOf = ({ index, sqnrDb }: Row): Box => ({
    from: index + 0.1,
    to: index + 0.9,
    top: Math.min(y(sqnrDb), HEIGHT - 2),
    bottom: HEIGHT,
  });
  const hit = (at: number): Hit | undefined => {
    const row = rows[clamp(Math.floor(at), 0, rows.length - 1)];
    return row && { box: barOf(row), tip: <RowTip row={row} />, select: () => pick(row) };
  };

  return (
    <Plot
      label="Signal to noise after each layer. The arrow keys select one."
      extent={rows.length}
      height={HEIGHT}
      yTicks={y.ticks(4).map((value) => ({ at: y(value), label: `${value} dB` }))}
      xTicks={itemTicks()}
      zoom={zoom}
      focus={current && current.index + 0.5}
      hit={hit}
      onKeyDown={moveByKeys(current?.index ?? -1, rows.length, (at) => pick(rows[at]))}
    >
      {(x) => (
        <>
          <path
            className="mark series-0"
            d={outline(rows.filter((row) => !row.worst).map(barOf), x)}
          />
          <path className="mark worst" d={outline(rows.filter((row) => row.worst).map(barOf), x)} />
          {current && <path className="chosen" d={outline([barOf(current)], x)} />}
        </>
      )}
    </Plot>
  );
}

function LayerAccuracies({
  accuracy,
  costs,
  selected,
  fusedNode,
  selectNode,
}: ViewProps & { accuracy: Accuracy }) {
  const rows = useMemo(() => rowsOf(accuracy, costs.steps), [accuracy, costs]);
  const node = fusedNode || selected?.origin?.node;
  const isSelected = (row: Row) => !!node && row.origin?.node === node;
  const pick = (row: Row | undefined) => selectNode(row?.origin?.node ?? "", row?.step);
  const worst = rows.find((row) => row.worst);
  const legend: [string, string][] = [["series-0", "Layer"]];
  if (worst) legend.push(["worst", `Loses the most: ${moduleOf(worst.origin)}`]);

  return (
    <Card
      title="Accuracy by layer"
      remark="Against the float graph, with the errors of all earlier layers"
      tools={<ZoomButtons />}
    >
      <Chart rows={rows} current={rows.find(isSelected)} pick={pick} />
      <Legend entries={legend} />
      <LongTable
        label="Accuracy by layer"
        columns={LAYER_COLUMNS}
        rows={rows}
        defaultSort="order"
        isSelected={isSelected}
        onSelect={pick}
      />
    </Card>
  );
}

export function AccuracyView(props: ViewProps) {
  const { accuracy, quantization } = props.report;
  if (!accuracy) {
    return (
      <Empty icon={Target} title="Accuracy was not measured">
        Submit inputs with a quantized model, calibration samples with a float one, or labels with
        either.
      </Empty>
    );
  }
  const remarks = [
    `Against ${referenceOf(accuracy)}, on ${dataOf(accuracy)}`,
    quantization &&
      `${quantization.ranges} ranges from ${counted(quantization.samples - quantization.heldOutSamples, quantization.randomCalibration ? "random sample" : "sample")}`,
    quantization?.heldOutSamples && `${quantization.heldOutSamples} more held out`,
  ];
  return (
    <>
      {accuracy.outputs.length > 0 && (
        <Card title="Outputs" remark={remarks.filter(Boolean).join(" · ")}>
          <Table label="Accuracy of the outputs" columns={OUTPUT_COLUMNS} rows={accuracy.outputs} />
        </Card>
      )}
      <ConfusionMatrix accuracy={accuracy} />
      {accuracy.layers.length > 0 && <LayerAccuracies {...props} accuracy={accuracy} />}
    </>
  );
}
