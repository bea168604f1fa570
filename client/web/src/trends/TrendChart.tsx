import { scaleLinear } from "d3-scale";
import { symbol, symbolCircle, symbolDiamond, symbolSquare, symbolTriangle } from "d3-shape";
import { useNavigate } from "react-router-dom";

import type { Job } from "../api/messages";
import { itemTicks, roundBytes } from "../charts/parts";
import { type Hit, Plot, type Scale } from "../charts/Plot";
import { Delta } from "../compare/Delta";
import { JobStatus } from "../jobs/labels";
import { amount, bytes, compact, shortCommit } from "../ui/format";
import { Card, Facts } from "../ui/layout";

import { fullTime } from "../ui/Time";
import { jobPath } from "../ui/url";
import { basisOf, type Point, type Trend } from "./series";

const HEIGHT = 170;
/** A budget over this many times the figure would flatten the line, and is drawn out of scale. */
const MAX_SCALED_BUDGET = 1.5;

const SHAPES = {
  plain: symbol(symbolCircle, 30)(),
  regressed: symbol(symbolTriangle, 80)(),
  accepted: symbol(symbolDiamond, 70)(),
  "over-budget": symbol(symbolSquare, 90)(),
};

function Marker({ mark, x, y }: { mark: Point["mark"]; x: number; y: number }) {
  const kind = mark ?? "plain";
  return (
    <path className={`point ${kind}`} d={SHAPES[kind] ?? ""} transform={`translate(${x} ${y})`} />
  );
}

export function TrendLegend() {
  const labels = {
    regressed: "Regressed",
    accepted: "Accepted regression",
    "over-budget": "Over budget",
  };
  return (
    <ul className="legend">
      <li>
        <svg width={18} height={14}>
          <path className="budget" d="M0 7H18" />
        </svg>
        Budget
      </li>
      {(["over-budget", "regressed", "accepted"] as const).map((mark) => (
        <li key={mark}>
          <svg width={14} height={14}>
            <Marker mark={mark} x={7} y={7} />
          </svg>
          {labels[mark]}
        </li>
      ))}
    </ul>
  );
}

/** A job without a commit goes by its id. */
export function commitOf(job: Job | undefined): string {
  const commit = job?.spec?.source?.commit ?? "";
  return shortCommit(commit || (job?.id ?? ""));
}

function PointTip({
  point: { job, value, budget, previous },
  figure,
}: {
  point: Point;
  figure: string;
}) {
  return (
    <>
      <strong>{commitOf(job)}</strong>
      <Facts
        facts={[
          ["Figure", amount(figure, value)],
          ["Source", basisOf(job, figure)],
          ["Change", previous && <Delta before={previous.value} after={value} />],
          ["Budget", budget !== undefined && amount(figure, budget)],
          ["Job", <JobStatus job={job} />],
          ["Submitted", fullTime(job.created)],
        ]}
      />
    </>
  );
}

/** Close around the figures, since a regression is often a few per cent. */
function rangeOf(points: Point[]): [number, number] {
  const values = points.map(({ value }) => value);
  const reach = MAX_SCALED_BUDGET * Math.max(...values);
  const shown = [
    ...values,
    ...points.flatMap(({ budget }) => (budget !== undefined && budget <= reach ? [budget] : [])),
  ];
  const [low, high] = [Math.min(...shown), Math.max(...shown)];
  const margin = Math.max((high - low) / 4, high / 50, 1);
  return [Math.max(0, low - margin), high + margin];
}

function tickLabel({ figure, inBytes }: Trend, value: number): string {
  if (inBytes) return bytes(value, 2);
  return figure === "latency" ? amount(figure, value) : compact(value);
}

/** The commits that matter come first, as the axis has room for only some. */
function ticksOf(points: Point[], jobs: Job[]) {
  const labelOf = (index: number) => commitOf(jobs[index]).slice(0, 8);
  const rise = ({ value, previous }: Point) => value - (previous?.value ?? value);
  const notable = points
    .filter((point) => point.mark ?? rise(point) > 0)
    .sort((a, b) => rise(b) - rise(a))
    .map(({ index }) => ({ at: index + 0.5, label: labelOf(index) }));
  return (x: Scale, room: number) => [...notable, ...itemTicks(labelOf)(x, room)];
}

function BudgetLine({ points, x, y }: { points: Point[]; x: Scale; y: Scale }) {
  const parts = points.map(({ index, budget }, at) => {
    const joined = points[at - 1]?.budget !== undefined;
    return budget === undefined
      ? ""
      : `${joined ? "L" : "M"}${x(index)} ${y(budget)}H${x(index + 1)}`;
  });
  const [, top = 0] = y.domain();
  return (
    <g className="level">
      <path className="budget" d={parts.join("")} />
      {(points.at(-1)?.budget ?? 0) > top && (
        <text x="100%" y={y(top) + 15} textAnchor="end">
          Budget, far above this scale
        </text>
      )}
    </g>
  );
}

export function TrendChart({ trend, jobs }: { trend: Trend; jobs: Job[] }) {
  const navigate = useNavigate();
  const { figure, title, inBytes, points } = trend;
  const range = rangeOf(points);
  const y = scaleLinear(range, [HEIGHT, 6]).clamp(true);
  const ticks = inBytes ? roundBytes(...range, 5) : y.ticks(4);

  const hit = (at: number): Hit | undefined => {
    const point = points.find(({ index }) => index === Math.floor(at));
    if (!point) return undefined;
    const box = { from: point.index, to: point.index + 1, top: 0, bottom: HEIGHT };
    return {
      box,
      tip: <PointTip point={point} figure={figure} />,
      select: () => navigate(jobPath(point.job.id)),
    };
  };
  const marks = (x: Scale) => (
    <>
      <BudgetLine points={points} x={x} y={y} />
      <path
        className="line"
        d={points
          .map(
            ({ index, value, previous }) => `${previous ? "L" : "M"}${x(index + 0.5)} ${y(value)}`,
          )
          .join("")}
      />
      {points.map(({ index, value, mark }) => (
        <Marker key={index} mark={mark} x={x(index + 0.5)} y={y(value)} />
      ))}
    </>
  );

  const latest = points.at(-1);
  const source = latest && basisOf(latest.job, figure);
  const budget = latest?.budget !== undefined && `budget ${amount(figure, latest.budget)}`;
  const headline = (
    <>
      <strong>{amount(figure, latest?.value)}</strong>
      <Delta before={latest?.previous?.value} after={latest?.value} />
    </>
  );
  return (
    <Card title={title} remark={[source, budget].filter(Boolean).join(" · ")} tools={headline}>
      <Plot
        label={`${title} over ${points.length} jobs. The table below lists them.`}
        extent={jobs.length}
        height={HEIGHT}
        yTicks={ticks.map((value) => ({
          at: y(value),
          label: tickLabel(trend, value),
        }))}
        xTicks={ticksOf(points, jobs)}
        hit={hit}
      >
        {marks}
      </Plot>
    </Card>
  );
}
