// Figures and names as text.
import type { Accuracy, Origin, Profile_CycleSource } from "../api/messages";

/** Stands for a figure that was not obtained. */
export const ABSENT = "–";

function formatter(options: Intl.NumberFormatOptions): (value: number) => string {
  const format = new Intl.NumberFormat("en-US", options);
  return (value) => format.format(value).replace("-", "−");
}

const whole = formatter({ maximumFractionDigits: 0 });
const oneDecimal = formatter({ minimumFractionDigits: 1, maximumFractionDigits: 1 });
export const significant = formatter({ maximumSignificantDigits: 4 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 4 });
export const signed = formatter({ maximumFractionDigits: 0, signDisplay: "exceptZero" });

export function count(value: number | undefined): string {
  return value === undefined ? ABSENT : whole(value);
}

export function counted(value: number, noun: string): string {
  return `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function exactBytes(value: number | undefined): string {
  return value === undefined ? ABSENT : `${whole(value)} B`;
}

/** The daemon's sentences may have bare digits, as in "16128 bytes". */
export function withGroupedBytes(text: string): string {
  return text.replace(/(?<![\w,.=])\d{4,15}(?= (more )?bytes)/g, (digits) => whole(Number(digits)));
}

export function bytes(value: number | undefined, decimals = 1): string {
  if (value === undefined || value < 1024) return exactBytes(value);
  const power = Math.min(Math.floor(Math.log2(value) / 10), 3);
  const rounded = Number((value / 1024 ** power).toFixed(decimals));
  return `${rounded} ${"KMG".charAt(power - 1)}iB`;
}

export function duration(milliseconds: number): string {
  if (milliseconds >= 1000) return `${significant(milliseconds / 1000)} s`;
  if (milliseconds >= 1) return `${significant(milliseconds)} ms`;
  return `${significant(milliseconds * 1000)} µs`;
}

export function percent(fraction: number): string {
  return `${oneDecimal(100 * fraction)}%`;
}

const signedPercent = { style: "percent", signDisplay: "exceptZero" } as const;
const plainGrowth = formatter({ ...signedPercent, minimumFractionDigits: 1 });
const slightGrowth = formatter({ ...signedPercent, maximumSignificantDigits: 1 });

/** A change that is real never reads as 0.0%. */
export function growth(before: number, after: number): string {
  if (before === 0) return "new";
  const fraction = (after - before) / before;
  return (Math.abs(fraction) < 0.001 ? slightGrowth : plainGrowth)(fraction);
}

/** The report caps ratios at this, which stands for no error. */
export const EXACT_DB = 200;

export function decibels(value: number): string {
  return value >= EXACT_DB ? "exact" : `${oneDecimal(value)} dB`;
}

/** What accuracy was measured on. Reports of release 0.1.0 do not count the calls. */
export function dataOf({ data, calls }: Accuracy): string {
  const name = data === "inputs" ? "your inputs" : "the calibration data";
  return calls > 0 ? `${counted(calls, "call")} of ${name}` : name;
}

/** Such a figure is in millionths, and its budget is the least that it may be. */
export function isShare(figure: string): boolean {
  return figure === "top1" || figure === "top1_agreement";
}

export const NANOSECONDS_PER_MILLISECOND = 1e6;

/** A figure under the name that budgets and comparisons give it, in its unit. */
export function amount(figure: string, value: number | undefined): string {
  if (value === undefined) return ABSENT;
  if (isShare(figure)) return `${significant(value / 1e4)}%`;
  if (figure === "latency") return duration(value / NANOSECONDS_PER_MILLISECOND);
  return figure === "cycles" || figure === "instructions" ? count(value) : exactBytes(value);
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** The daemon's messages start in lower case. One that starts with a file's name is left alone. */
export function sentence(message: string): string {
  return message.replace(/^[a-z]+ /, capitalized);
}

/** WAITING_FOR_WORKER as "Waiting for worker". */
export function words(name: string): string {
  return capitalized(name.toLowerCase().replaceAll("_", " "));
}

export function shortCommit(commit: string): string {
  return /^[0-9a-f]{8,}$/.test(commit) ? commit.slice(0, 7) : commit;
}

/** Operators of the model's own forward have no module path, but the export names them. */
export function moduleOf(origin: Origin | undefined): string {
  if (!origin) return "";
  return origin.module || origin.node;
}

export function sourceLine(origin: Origin | undefined): string {
  if (!origin) return "";
  return origin.line === undefined ? origin.file : `${origin.file}:${origin.line}`;
}

export const CYCLE_SOURCES: Record<Profile_CycleSource, string> = {
  MEASURED: "Measured on a board",
  SIMULATED: "Simulated by the NPU model of Arm's FVP",
  MODELLED: "Modelled from QEMU's run, not measured",
  ESTIMATED: "Estimated by Vela, not measured",
  UNAVAILABLE: "Nothing timed this program",
  UNRECOGNIZED: "From a source that this page does not know",
};
