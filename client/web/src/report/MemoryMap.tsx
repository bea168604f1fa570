// One region's plan: steps across, addresses up.
import { scaleLinear } from "d3-scale";
import { useMemo } from "react";

import { Buffer, type Memory, type Region } from "../api/messages";
import { fitted, itemTicks, Legend, roundBytes, useZoom, ZoomButtons } from "../charts/parts";
import { type Box, CHARACTER_WIDTH, type Hit, outline, Plot, type Scale } from "../charts/Plot";
import { bytes, exactBytes, sourceLine } from "../ui/format";
import { moveByKeys } from "../ui/keys";
import { Card, Facts } from "../ui/layout";
import { clamp, largest } from "../ui/numbers";
import type { ViewProps } from "./profile";
import { npuScratchIn, roomOf } from "./rooms";

const HEIGHT = 240;
/** Room above the highest line, for its label. */
const HEADROOM = 22;
/** A capacity over this many times the plan would flatten it, and is drawn out of scale. */
const MAX_SCALED_CAPACITY = 3;
const BREAK_HEIGHT = 36;
/** How far the pointer may miss a thin buffer, in pixels. */
const SLACK = 2;
const MAX_TIPS = 3;
const LABEL_HEIGHT = 16;
const NPU_SCRATCH = "NPU scratch";

interface Block extends Box {
  buffer: Buffer;
}

/** The line of a region's capacity. */
interface Level {
  text: string;
  y: number;
}

export function isLive({ firstStep, lastStep }: Buffer, step: number): boolean {
  return firstStep <= step && step <= lastStep;
}

export function stepsOf({ firstStep, lastStep }: Buffer): string {
  return firstStep === lastStep ? String(firstStep) : `${firstStep} to ${lastStep}`;
}

/** An NPU's scratch lies beside the plan for the whole inference. It is drawn on top. */
function buffersIn(region: Region, memory: Memory, steps: number): Buffer[] {
  const planned = memory.buffers.filter((buffer) => buffer.region === region.name);
  const sizeBytes = npuScratchIn(region, memory);
  if (sizeBytes === 0) return planned;
  const place = { offset: region.usedBytes, sizeBytes, lastStep: steps - 1 };
  return [...planned, Buffer.fromPartial({ name: NPU_SCRATCH, ...place })];
}

function layOut(region: Region, memory: Memory, layers: number) {
  const { used, capacity } = roomOf(region, memory);
  const steps = Math.max(1, layers, largest(memory.buffers.map(({ lastStep }) => lastStep + 1)));
  const scaled = (capacity ?? 0) <= MAX_SCALED_CAPACITY * used;
  const limit = Math.max(used, scaled ? (capacity ?? 0) : 0);
  const y = scaleLinear([0, limit], [HEIGHT, HEADROOM + (scaled ? 0 : BREAK_HEIGHT)]);
  const blocks: Block[] = buffersIn(region, memory, steps).map((buffer) => ({
    buffer,
    from: buffer.firstStep,
    to: buffer.lastStep + 1,
    top: y(buffer.offset + buffer.sizeBytes),
    bottom: y(buffer.offset),
  }));
  const yTicks = roundBytes(0, limit, 7).map((address) => ({
    at: y(address),
    label: bytes(address),
  }));
  const level = capacity !== undefined && {
    text: `Capacity ${bytes(capacity)}${scaled ? "" : ", far above this scale"}`,
    y: scaled ? y(capacity) : HEADROOM,
  };
  return { y, extent: steps, level, blocks, yTicks };
}

/** Names in the blocks that have room. Blocks that share bytes do not write over each other. */
function labelsOf(blocks: Block[], x: Scale, level: Level | false) {
  const labels: { block: Block; text: string; left: number; right: number; y: number }[] = [];
  const taken = level
    ? [{ left: 0, right: CHARACTER_WIDTH * level.text.length, y: level.y - 6 }]
    : [];
  for (const block of blocks) {
    const { buffer, from, to, top, bottom } = block;
    const text = fitted(buffer.name, x(to) - x(from) - 10);
    if (!text || bottom - top < LABEL_HEIGHT) continue;
    const left = x(from) + 6;
    const right = left + CHARACTER_WIDTH * text.length;
    const y = Math.min(top + 15, bottom - 4);
    const collides = [...taken, ...labels].some(
      (other) => other.left < right && left < other.right && Math.abs(other.y - y) < LABEL_HEIGHT,
    );
    if (!collides) labels.push({ block, text, left, right, y });
  }
  return labels;
}

interface BlocksProps {
  blocks: Block[];
  x: Scale;
  step: number | undefined;
  level: Level | false;
}

/** While a step is selected, the buffers that it does not use fade. */
function Blocks({ blocks, x, step, level }: BlocksProps) {
  const fading = ({ buffer }: Block) => (step === undefined || isLive(buffer, step) ? "" : "idle");
  const kindOf = ({ buffer }: Block) => (/[. ]scratch$/.test(buffer.name) ? "scratch" : "tensor");
  // Borders would hide the smallest blocks.
  const large = blocks.filter(
    ({ from, to, top, bottom }) => x(to) - x(from) > 4 && bottom - top > 3,
  );
  return (
    <>
      {blocks.map((block, index) => (
        <path
          key={index}
          className={`mark ${kindOf(block)} ${fading(block)}`}
          d={outline([block], x)}
        />
      ))}
      <path className="gaps" d={outline(large, x)} />
      {labelsOf(large, x, level).map(({ block, text, left, y }, index) => (
        <text key={index} className={fading(block)} x={left} y={y}>
          {text}
        </text>
      ))}
    </>
  );
}

function BufferTip({ buffer }: { buffer: Buffer }) {
  return (
    <div>
      <strong>{buffer.name}</strong>
      <Facts
        facts={[
          ["Module", buffer.origin?.module],
          ["Source", sourceLine(buffer.origin)],
          ["Size", exactBytes(buffer.sizeBytes)],
          ["Offset", buffer.name !== NPU_SCRATCH && exactBytes(buffer.offset)],
          ["Steps", stepsOf(buffer)],
        ]}
      />
    </div>
  );
}

function summaryOf(
  { usedBytes, capacityBytes, optimal, observedBytes }: Region,
  npuScratch: number,
): string {
  const parts = [
    `${exactBytes(usedBytes)} planned`,
    npuScratch > 0 && `${exactBytes(npuScratch)} more for the NPU`,
    observedBytes !== undefined && `${exactBytes(observedBytes)} seen on the target`,
    optimal && usedBytes > 0 && "proved optimal",
    capacityBytes === undefined && "no capacity set",
  ];
  return parts.filter(Boolean).join(" · ");
}

interface Props extends ViewProps {
  region: Region;
  memory: Memory;
  isFirst: boolean;
}

export function MemoryMap({ region, memory, isFirst, costs, selected, select }: Props) {
  const layers = costs.steps.length;
  const { y, extent, level, blocks, yTicks } = useMemo(
    () => layOut(region, memory, layers),
    [region, memory, layers],
  );
  const zoom = useZoom();
  const step = selected?.index;
  const bound = region.lowerBoundBytes;
  const legend: [string, string][] = [
    ["tensor", "Tensor"],
    ["scratch", "Scratch"],
    ["shared", "Shared by two or more"],
  ];
  if (bound > 0) legend.push(["bound", `Lower bound ${bytes(bound)}`]);

  const hit = (at: number, down: number): Hit | undefined => {
    const within = (slack: number) =>
      blocks.filter(
        ({ from, to, top, bottom }) =>
          from <= at && at < to && top - slack <= down && down <= bottom + slack,
      );
    const exact = within(0);
    const found = (exact.length > 0 ? exact : within(SLACK)).sort(
      (a, b) => a.buffer.sizeBytes - b.buffer.sizeBytes,
    );
    if (!found[0]) return undefined;
    const tip = found
      .slice(0, MAX_TIPS)
      .map(({ buffer }, index) => <BufferTip key={index} buffer={buffer} />);
    return { box: found[0], tip, select: () => select(clamp(Math.floor(at), 0, extent - 1)) };
  };

  const marks = (x: Scale) => (
    <>
      {step !== undefined && (
        <path
          className="band"
          d={outline([{ from: step, to: step + 1, top: 0, bottom: HEIGHT }], x)}
        />
      )}
      <Blocks blocks={blocks} x={x} step={step} level={level} />
      {bound > 0 && (
        <g className="level bound">
          <line x2="100%" y1={y(bound)} y2={y(bound)} />
        </g>
      )}
      {level && (
        <g className="level capacity">
          <line x2="100%" y1={level.y} y2={level.y} />
          <text y={level.y - 6}>{level.text}</text>
        </g>
      )}
    </>
  );

  return (
    <Card
      title={`Region ${region.name}`}
      remark={summaryOf(region, npuScratchIn(region, memory))}
      tools={<ZoomButtons />}
    >
      <Plot
        label={`Memory map of ${region.name}. The arrow keys select a step.`}
        extent={extent}
        height={HEIGHT}
        yTicks={yTicks}
        xTicks={itemTicks((index) => (index === 0 ? "Step 0" : String(index)))}
        zoom={zoom}
        focus={step === undefined ? undefined : step + 0.5}
        reveals={isFirst}
        hit={hit}
        onKeyDown={moveByKeys(step ?? -1, costs.steps.length, select)}
      >
        {marks}
      </Plot>
      <Legend entries={legend} />
    </Card>
  );
}
