import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { curveBasis, line } from "d3-shape";
import { Shrink } from "lucide-react";
import { useEffect, useRef } from "react";

import type { Origin } from "../api/messages";
import { fitted, Legend } from "../charts/parts";
import { bytes, counted, moduleOf, sourceLine } from "../ui/format";
import { moveByKeys } from "../ui/keys";
import { Card } from "../ui/layout";
import { useReveal } from "../ui/screen";
import { Loaded } from "../ui/states";
import { useUrlQuery } from "../ui/url";
import { type Drawing, layOut, type Point, type Topology } from "./graph-layout";
import { matcher, type Step, type ViewProps } from "./profile";

const NODE = { width: 200, height: 44 };
/** Layout takes more than linear time, so a large graph is drawn a section at a time. */
const SECTION_STEPS = 100;
const PARTITION_COLOURS = 3;
const MAX_LEGEND_PARTITIONS = 3;
const MAX_FINDINGS = 200;

const curve = line<Point>(
  ({ x }) => x,
  ({ y }) => y,
).curve(curveBasis);

function colourOf(partition: number | undefined): string {
  return partition === undefined ? "portable" : `series-${partition % PARTITION_COLOURS}`;
}

function placeOf({ partition }: Step): string {
  return partition === undefined ? "Portable kernel" : `Partition ${partition}`;
}

/** An entry for each colour, which partitions take in turn. */
function legendOf(section: Step[]): [colour: string, label: string][] {
  const places = new Map(section.map((step) => [step.partition, step]));
  const colours = new Map([...places.values()].map((step) => [colourOf(step.partition), step]));
  return [...colours].map(([colour, step]) => {
    const alike = [...places.keys()].filter((partition) => colourOf(partition) === colour);
    if (alike.length === 1) return [colour, placeOf(step)];
    const more = alike.length > MAX_LEGEND_PARTITIONS ? ", …" : "";
    return [colour, `Partitions ${alike.slice(0, MAX_LEGEND_PARTITIONS).join(", ")}${more}`];
  });
}

/** A section's steps, with the earlier ones that they read. */
function topologyOf(section: Step[]): Topology {
  const edges = section.flatMap(({ index, inputs }) =>
    [...new Set(inputs)].map((from): [number, number] => [from, index]),
  );
  const nodes = new Set([...section.map(({ index }) => index), ...edges.map(([from]) => from)]);
  return { nodeSize: NODE, nodes: [...nodes], edges };
}

interface NodeProps extends Point {
  step: Step;
  chosen: boolean;
  outside: boolean;
  onClick: () => void;
}

function Node({ step, x, y, chosen, outside, onClick }: NodeProps) {
  const name = moduleOf(step.origin);
  return (
    <g
      className={outside ? "node outside" : "node"}
      transform={`translate(${x - NODE.width / 2} ${y - NODE.height / 2})`}
      onClick={onClick}
    >
      <title>
        {[`${step.op} ${name}`, placeOf(step), step.fallback?.reason].filter(Boolean).join("\n")}
      </title>
      <rect className={`mark ${colourOf(step.partition)}`} {...NODE} rx={7} />
      {chosen && <rect className="chosen" {...NODE} rx={7} />}
      <text className="op" x={10} y={18}>
        {fitted(step.op, NODE.width - 14)}
      </text>
      <text x={10} y={35}>
        {fitted(name, NODE.width - 50)}
      </text>
      <text x={NODE.width - 9} y={35} textAnchor="end">
        {step.partition === undefined ? "CPU" : `P${step.partition}`}
      </text>
    </g>
  );
}

function Canvas({
  drawing,
  first,
  costs,
  selected,
  select,
}: ViewProps & { drawing: Drawing; first: number }) {
  const frame = useRef<HTMLDivElement>(null);
  const index = selected?.index ?? -1;
  const fit = useUrlQuery().get("fit") !== "";
  useEffect(() => {
    const node = drawing.nodes.find((node) => node.index === Math.max(index, first));
    if (!node || !frame.current) return;
    const { clientWidth, clientHeight, scrollTop } = frame.current;
    const y = node.y * (fit ? Math.min(1, clientWidth / drawing.width) : 1);
    const inView = y > scrollTop + NODE.height && y < scrollTop + clientHeight - NODE.height;
    frame.current.scrollTo(node.x - clientWidth / 2, inView ? scrollTop : y - clientHeight / 2);
  }, [drawing, index, first, fit]);
  useReveal(frame, index >= 0);

  return (
    <div
      className={fit ? "graph fitted" : "graph"}
      ref={frame}
      role="img"
      aria-label="Graph of the layers. The arrow keys select one."
      tabIndex={0}
      onKeyDown={moveByKeys(index, costs.steps.length, select)}
    >
      <svg
        width={drawing.width}
        height={drawing.height}
        viewBox={`0 0 ${drawing.width} ${drawing.height}`}
      >
        <marker
          id="arrow"
          viewBox="0 0 8 8"
          refX={8}
          refY={4}
          markerWidth={7}
          markerHeight={7}
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0 0L8 4L0 8z" />
        </marker>
        {drawing.edges.map(({ from, to, points }) => (
          <path
            key={`${from} ${to}`}
            className={from === index || to === index ? "edge near" : "edge"}
            d={curve(points) ?? ""}
            markerEnd="url(#arrow)"
          />
        ))}
        {drawing.nodes.map((node) => {
          const step = costs.steps[node.index];
          return (
            step && (
              <Node
                key={node.index}
                {...node}
                step={step}
                chosen={step === selected}
                outside={node.index < first}
                onClick={() => select(node.index)}
              />
            )
          );
        })}
      </svg>
    </div>
  );
}

interface Finding {
  title: string;
  origin: Origin | undefined;
  text: string;
  step: Step | undefined;
}

interface FindingsProps extends Pick<ViewProps, "selected" | "fusedNode" | "selectNode"> {
  title: string;
  none: string;
  findings: Finding[];
}

function Findings({ title, none, findings, selected, fusedNode, selectNode }: FindingsProps) {
  const nodeOf = ({ origin, title }: Finding) => (origin?.node ?? "") || title;
  const isSelected = (finding: Finding) =>
    finding.step ? finding.step === selected : nodeOf(finding) === fusedNode;
  const shown = findings.filter((finding, place) => place < MAX_FINDINGS || isSelected(finding));
  return (
    <Card title={title} remark={findings.length || undefined}>
      {findings.length === 0 && <p className="note">{none}</p>}
      <div className="findings">
        {shown.map((finding, index) => (
          <button
            key={index}
            aria-pressed={isSelected(finding)}
            onClick={() => selectNode(nodeOf(finding), finding.step)}
          >
            <strong>{finding.title}</strong>
            <small>
              {moduleOf(finding.origin)} <code>{sourceLine(finding.origin)}</code>
            </small>
            {finding.text}
          </button>
        ))}
      </div>
      {shown.length < findings.length && (
        <p className="note">
          Select a layer to see its reason, or download report.json for them all.
        </p>
      )}
    </Card>
  );
}

function Reasons({ report: { graph }, costs, ...selection }: ViewProps) {
  const stepOf = matcher(costs.steps);
  const byNode = new Map(costs.steps.map((step) => [step.origin?.node, step]));
  const fallbacks = graph?.fallbackOps.map(({ op, origin, reason }) => ({
    title: op,
    origin,
    text: reason,
    step: stepOf({ op, origin }),
  }));
  const transposes = graph?.remainingTransposes.map(({ sizeBytes, origin, reason, advice }) => ({
    title: `Moves ${bytes(sizeBytes)}`,
    origin,
    text: [reason, advice].filter(Boolean).join("\n"),
    // A back end may fuse it into the layer that it serves.
    step: stepOf({ op: "TRANSPOSE", origin }) ?? byNode.get(origin?.node),
  }));
  return (
    <div className="stack">
      <Findings
        title="Fallbacks"
        none="None, beyond any conversions at the edges."
        findings={fallbacks ?? []}
        {...selection}
      />
      <Findings
        title="Transposes"
        none="Layout choice left none."
        findings={transposes ?? []}
        {...selection}
      />
    </div>
  );
}

function SectionPicker({ first, costs: { steps }, select }: ViewProps & { first: number }) {
  if (steps.length <= SECTION_STEPS) return null;
  return (
    <select
      aria-label="Section of the graph"
      value={first}
      onChange={(event) => select(Number(event.target.value))}
    >
      {steps
        .filter(({ index }) => index % SECTION_STEPS === 0)
        .map(({ index }) => (
          <option key={index} value={index}>
            Steps {index} to {Math.min(index + SECTION_STEPS, steps.length) - 1}
          </option>
        ))}
    </select>
  );
}

function FitButton() {
  const query = useUrlQuery();
  const fit = query.get("fit") !== "";
  return (
    <button
      className="quiet icon"
      aria-label="Fit to the width"
      title="Fit to the width"
      aria-pressed={fit}
      onClick={() => query.set({ fit: fit ? "" : "1" })}
    >
      <Shrink />
    </button>
  );
}

export function GraphView(props: ViewProps) {
  const { report, costs, selected } = props;
  const first = SECTION_STEPS * Math.floor((selected?.index ?? 0) / SECTION_STEPS);
  const section = costs.steps.slice(first, first + SECTION_STEPS);
  const drawing = useQuery({
    queryKey: ["layout", report.jobId, first],
    queryFn: async ({ signal }) => ({ first, drawing: await layOut(topologyOf(section), signal) }),
    staleTime: Infinity,
    // The old section stays until the new one is ready, and keeps the keyboard's focus.
    placeholderData: keepPreviousData,
  });

  return (
    <div className="with-aside">
      <Card
        title="Graph"
        remark={counted(report.graph?.partitions ?? 0, "partition")}
        tools={
          <>
            <SectionPicker {...props} first={first} />
            <FitButton />
          </>
        }
      >
        <Loaded query={drawing} what="the graph">
          {(drawn) => <Canvas {...props} {...drawn} />}
        </Loaded>
        <Legend entries={legendOf(section)} />
      </Card>
      <Reasons {...props} />
    </div>
  );
}
