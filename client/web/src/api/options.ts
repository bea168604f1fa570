// The job options that the .proto files declare, and their spelling in the daemon's messages.
import declared from "../../generated/options.json";
import type { OptionDeclaration } from "../../generated/paddock/v1/option";
import { exactBytes } from "../ui/format";

export interface ProtoField {
  /** In camel case, as toJSON writes it. */
  name: string;
  /** A scalar such as UINT64, ENUM, or the name of a message. */
  type: string;
  repeated: boolean;
  /** For a list of messages, the fields of each. */
  parts?: ProtoField[];
}

export interface JobOption extends Omit<OptionDeclaration, "group" | "scope"> {
  heading: string;
  scope: string;
  /** The names of the messages between JobSpec and the field. */
  path: string[];
  field: ProtoField;
}

export const OPTIONS: JobOption[] = declared;

export function optionNamed(name: string): JobOption {
  const option = OPTIONS.find((each) => each.name === name);
  if (!option) throw new Error(`This page does not know the option ${name}. Reload it.`);
  return option;
}

/** The label of the form's field, and the value as that field takes it. */
export function spelledOption(name: string, value?: string): string {
  const { label, form } = optionNamed(name);
  const [, region, size] = (name === "region" && /^(.+)=(\w+)$/.exec(value ?? "")) || [];
  if (!label) return `the command line's \`--${name}\``;
  if (name === "calibration" && value === "random") return "“Calibrate on random data”";
  if (region)
    return `“${label} of ${region}”${Number(size) ? ` (${exactBytes(Number(size))})` : ""}`;
  return value === undefined || form.split("|")[0] === value
    ? `“${label}”`
    : `“${label}” (${value})`;
}

const REFERENCE = /\[option ([a-z0-9-]+)(?:=((?:\\.|[^\]\\])*))?\]/gs;

/** With the labels of the form's fields in place of the references to options. */
export function spelled(text: string): string {
  return text.replace(REFERENCE, (reference, name: string, value: string | undefined) =>
    OPTIONS.some((option) => option.name === name)
      ? spelledOption(name, value?.replace(/\\(.)/gs, "$1"))
      : reference,
  );
}

/** Spells every string in a response. A job's spec and acceptance are the user's own words. */
export function spelledJson(json: unknown): unknown {
  if (typeof json === "string") return spelled(json);
  if (Array.isArray(json)) return json.map(spelledJson);
  if (typeof json !== "object" || json === null) return json;
  return Object.fromEntries(
    Object.entries(json).map(([key, value]) => [
      key,
      key === "spec" || key === "acceptance" ? value : spelledJson(value),
    ]),
  );
}
