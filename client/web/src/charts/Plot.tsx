import { type ScaleLinear, scaleLinear } from "d3-scale";
import {
  type KeyboardEventHandler,
  type MouseEvent,
  type ReactNode,
  type RefObject,
  useEffect,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "react";

import { clamp } from "../ui/numbers";
import { useReveal } from "../ui/screen";

export type Scale = ScaleLinear<number, number>;

/** Across, it is in the plot's own units; down, in pixels. */
export interface Box {
  from: number;
  to: number;
  top: number;
  bottom: number;
}

/** What the pointer is over. */
export interface Hit {
  box: Box;
  tip: ReactNode;
  select: () => void;
}

export interface Tick {
  at: number;
  label: string;
}

interface Props {
  label: string;
  /** The plot runs from zero to this. */
  extent: number;
  height: number;
  /** In pixels from the top. They stay in place when a zoomed plot scrolls. */
  yTicks?: Tick[];
  xTicks: (x: Scale, room: number) => Tick[];
  zoom?: number;
  /** A place to keep in view. */
  focus?: number;
  /** A link with a selection scrolls to this plot, as no table shows it. */
  reveals?: boolean;
  hit: (at: number, y: number) => Hit | undefined;
  onKeyDown?: KeyboardEventHandler;
  children: (x: Scale) => ReactNode;
}

/** Of the text inside charts, on average. */
export const CHARACTER_WIDTH = 7.1;

const X_AXIS_HEIGHT = 24;
const Y_AXIS_WIDTH = 68;
const TICK_SPACING = 100;
const TIP_WIDTH = 280;

/** Any number of boxes as one SVG path, which draws far faster than an element for each. */
export function outline(boxes: Box[], x: Scale): string {
  const parts = boxes.map(({ from, to, top, bottom }) => {
    const [left, right] = [x(from), x(to)];
    return `M${left} ${top}H${Math.max(right, left + 0.5)}V${Math.max(bottom, top + 0.5)}H${left}z`;
  });
  return parts.join("");
}

function useWidth(element: RefObject<HTMLElement | null>): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = () => setWidth(element.current?.clientWidth ?? 0);
    const observer = new ResizeObserver(measure);
    if (element.current) observer.observe(element.current);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return width;
}

function Tip({ x, y, children }: { x: number; y: number; children: ReactNode }) {
  const left = clamp(x + 14, 8, innerWidth - TIP_WIDTH - 24);
  const place = y < innerHeight / 2 ? { top: y + 18 } : { bottom: innerHeight - y + 12 };
  return (
    <div className="tip" role="tooltip" style={{ left, width: TIP_WIDTH, ...place }}>
      {children}
    </div>
  );
}

/** Of labels that would run together, the earlier in `ticks` is shown. */
function XAxis({ ticks, x, y, width }: { ticks: Tick[]; x: Scale; y: number; width: number }) {
  const placed: { label: string; centre: number; half: number }[] = [];
  for (const { at, label } of ticks) {
    const half = (CHARACTER_WIDTH * label.length) / 2;
    const centre = clamp(x(at), half, width - half);
    const isClear = placed.every(
      (other) => Math.abs(other.centre - centre) > other.half + half + CHARACTER_WIDTH,
    );
    if (isClear) placed.push({ label, centre, half });
  }
  return (
    <g className="axis">
      <line x2={width} y1={y} y2={y} />
      {placed.map(({ label, centre }) => (
        <text key={centre} x={centre} y={y + 17} textAnchor="middle">
          {label}
        </text>
      ))}
    </g>
  );
}

/** The frame of every chart: axes, zoom, and a tip for what the pointer is over. */
export function Plot(props: Props) {
  const {
    label,
    extent,
    height,
    yTicks,
    xTicks,
    zoom = 1,
    focus,
    reveals = false,
    hit,
    onKeyDown,
    children,
  } = props;
  const frame = useRef<HTMLDivElement>(null);
  const shown = useWidth(frame);
  const width = shown * zoom;
  const x = useMemo(() => scaleLinear([0, extent], [0, width]), [extent, width]);
  // A moving pointer redraws only the tip.
  const marks = useMemo(() => children(x), [children, x]);
  const [hover, setHover] = useState<Hit & { x: number; y: number }>();

  useEffect(() => {
    if (focus === undefined || !frame.current) return;
    const offset = x(focus) - frame.current.scrollLeft;
    if (offset < 0 || offset > shown) frame.current.scrollBy(offset - shown / 2, 0);
  }, [focus, x, shown]);
  useReveal(frame, reveals && focus !== undefined);

  const hitBy = ({ clientX, clientY, currentTarget }: MouseEvent) => {
    const { left, top } = currentTarget.getBoundingClientRect();
    return hit(x.invert(clientX - left), clientY - top);
  };
  const point = (event: MouseEvent) => {
    const found = hitBy(event);
    setHover(found && { ...found, x: event.clientX, y: event.clientY });
  };

  return (
    <div className="plot">
      {yTicks && (
        <svg className="axis" width={Y_AXIS_WIDTH} height={height} aria-hidden>
          {yTicks.map(({ at, label }) => (
            <text key={at} x={Y_AXIS_WIDTH - 8} y={at + 4} textAnchor="end">
              {label}
            </text>
          ))}
        </svg>
      )}
      <div
        className="plot-frame"
        ref={frame}
        role="img"
        aria-label={label}
        tabIndex={onKeyDown && 0}
        onKeyDown={onKeyDown}
      >
        <svg
          width={width}
          height={height + X_AXIS_HEIGHT}
          className={hover && "pointing"}
          onMouseMove={point}
          onMouseLeave={() => setHover(undefined)}
          onClick={(event) => hitBy(event)?.select()}
        >
          <path className="grid" d={yTicks?.map(({ at }) => `M0 ${at}H${width}`).join("")} />
          <XAxis
            ticks={xTicks(x, Math.max(2, width / TICK_SPACING))}
            x={x}
            y={height}
            width={width}
          />
          {marks}
          {hover && <path className="hover" d={outline([hover.box], x)} />}
        </svg>
      </div>
      {hover && (
        <Tip x={hover.x} y={hover.y}>
          {hover.tip}
        </Tip>
      )}
    </div>
  );
}
