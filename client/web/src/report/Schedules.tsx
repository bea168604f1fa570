// The trade-off of RAM against cycles, over the ways to split tensors that the compiler found.
import { scaleLinear } from "d3-scale";

import type { Report, Schedule, Schedule_Chain } from "../api/messages";
import { roundBytes } from "../charts/parts";
import { type Hit, Plot, type Scale } from "../charts/Plot";
import { bytes, compact, count, counted, exactBytes } from "../ui/format";
import { Card, Facts } from "../ui/layout";
import { type Column, Table } from "../ui/Table";

const HEIGHT = 180;
/** Room around the outermost points, as a share of their figures. */
const MARGIN = 0.06;

interface Point {
  schedule: Schedule;
  cycles: number;
}

function splitOf({ chains }: Schedule): string {
  const layers = chains.reduce((sum, chain) => sum + chain.layers, 0);
  return layers === 0
    ? "Whole tensors"
    : `${counted(layers, "layer")} in ${counted(chains.length, "chain")}`;
}

const SCHEDULE_COLUMNS: Column<Point>[] = [
  {
    title: "Schedule",
    cell: ({ schedule }) =>
      schedule.chosen ? <strong>{splitOf(schedule)}, chosen</strong> : splitOf(schedule),
  },
  { title: "RAM", numeric: true, cell: ({ schedule }) => exactBytes(schedule.ramBytes) },
  { title: "Cycles", numeric: true, cell: ({ cycles }) => compact(cycles) },
  {
    title: "Kernel calls",
    numeric: true,
    minor: true,
    cell: ({ schedule }) => count(schedule.steps),
  },
];

const CHAIN_COLUMNS: Column<Schedule_Chain>[] = [
  { title: "From", cell: (chain) => chain.firstLayer },
  { title: "To", cell: (chain) => chain.lastLayer },
  { title: "Layers", numeric: true, minor: true, cell: (chain) => count(chain.layers) },
  { title: "Tiles", numeric: true, cell: (chain) => count(chain.tiles) },
  {
    title: "Tile",
    minor: true,
    cell: ({ tileShape, shape }) => `${tileShape.join("×")} of ${shape.join("×")}`,
  },
];

function Chart({ points }: { points: Point[] }) {
  const extent = (1 + MARGIN) * Math.max(...points.map(({ schedule }) => schedule.ramBytes));
  const all = points.map(({ cycles }) => cycles);
  const y = scaleLinear(
    [(1 - MARGIN) * Math.min(...all), (1 + MARGIN) * Math.max(...all)],
    [HEIGHT, 6],
  );

  const hit = (at: number): Hit | undefined => {
    const distance = ({ schedule }: Point) => Math.abs(schedule.ramBytes - at);
    const [point] = [...points].sort((a, b) => distance(a) - distance(b));
    if (!point) return undefined;
    const { schedule, cycles } = point;
    const reach = extent / 200;
    return {
      box: {
        from: schedule.ramBytes - reach,
        to: schedule.ramBytes + reach,
        top: 0,
        bottom: HEIGHT,
      },
      tip: (
        <>
          <strong>{splitOf(schedule)}</strong>
          <Facts
            facts={[
              ["RAM", exactBytes(schedule.ramBytes)],
              ["Cycles", compact(cycles)],
            ]}
          />
        </>
      ),
      select: () => undefined,
    };
  };
  const marks = (x: Scale) => (
    <>
      <polyline
        className="line"
        points={points
          .map(({ schedule, cycles }) => `${x(schedule.ramBytes)},${y(cycles)}`)
          .join(" ")}
      />
      {points.map(({ schedule, cycles }, index) => (
        <g key={index} transform={`translate(${x(schedule.ramBytes)} ${y(cycles)})`}>
          <circle className="point" r={4} />
          {schedule.chosen && <circle className="chosen" r={8} />}
        </g>
      ))}
    </>
  );

  return (
    <Plot
      label="Cycles against RAM for each schedule. The table below lists them."
      extent={extent}
      height={HEIGHT}
      yTicks={y.ticks(4).map((value) => ({ at: y(value), label: compact(value) }))}
      xTicks={(_, room) => roundBytes(0, extent, room).map((at) => ({ at, label: bytes(at) }))}
      hit={hit}
    >
      {marks}
    </Plot>
  );
}

export function Schedules({ report }: { report: Report }) {
  const schedules = report.memory?.schedules ?? [];
  const chosen = schedules.find((schedule) => schedule.chosen);
  if (!chosen || schedules.length < 2) return null;

  // The estimates are better at ratios than at totals.
  const timed = report.profile?.cycles;
  const scale = timed ? timed / Math.max(chosen.estimatedCycles, 1) : 1;
  const points = schedules.map((schedule) => ({
    schedule,
    cycles: scale * schedule.estimatedCycles,
  }));
  const remark = timed
    ? "cycles are the compiler's estimates, scaled to this run's"
    : "cycles are the compiler's rough estimates";

  return (
    <>
      <Card title="RAM against cycles" remark={remark}>
        <Chart points={points} />
        <Table label="Schedules" columns={SCHEDULE_COLUMNS} rows={points} />
      </Card>
      {chosen.chains.length > 0 && (
        <Card title="Split layers" remark="each chain computes its last result tile by tile">
          <Table label="Split layers" columns={CHAIN_COLUMNS} rows={chosen.chains} />
        </Card>
      )}
    </>
  );
}
