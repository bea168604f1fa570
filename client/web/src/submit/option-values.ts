// Between the text of the form's fields and a spec in the API's JSON.
import type { JobOption, ProtoField } from "../api/options";
import { count } from "../ui/format";
import { budgetUnits, COUNTS, quantityText, readQuantity, SIZES } from "./quantities";

export type Json = Record<string, unknown>;

/** The message that has the option's field. It is made if it is absent. */
export function ownerIn(spec: Json, { path }: JobOption): Json {
  return path.reduce((message, name) => (message[name] ??= {}) as Json, spec);
}

function foundOwner(spec: Json, { path }: JobOption): Json | undefined {
  return path.reduce<Json | undefined>((message, name) => message?.[name] as Json, spec);
}

export function valueIn(spec: Json, option: JobOption): unknown {
  return foundOwner(spec, option)?.[option.field.name];
}

export function clearOption(spec: Json, option: JobOption): void {
  Reflect.deleteProperty(foundOwner(spec, option) ?? {}, option.field.name);
}

export function linesOf(text: string): string[] {
  return text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

function enumNames({ label, choices }: JobOption, word: string): string[] {
  if (!choices.includes(word)) {
    throw new Error(`${label}: “${word}” is not one of ${choices.join(", ")}.`);
  }
  const words = word === "all" ? choices.filter((each) => each !== "all") : [word];
  return words.map((each) => each.toUpperCase().replaceAll("-", "_"));
}

function wholeNumber({ label, form, least, most }: JobOption, text: string): number {
  const takesAll = form.endsWith("|all");
  const number = takesAll && text === "all" ? most : Number(text);
  if (Number.isInteger(number) && least <= number && number <= most) return number;
  const range = `from ${count(least)} to ${count(most)}${takesAll ? ", or all" : ""}`;
  throw new Error(`${label}: “${text}” is not a whole number ${range}.`);
}

function decimal({ label, form }: JobOption, text: string): number {
  const isPercentage = form === "PERCENT";
  const number = Number(text.replace(isPercentage ? /(?<=\d) ?%$/ : /(?<=\d) ?dB$/, ""));
  if (!Number.isFinite(number) || (isPercentage && number < 0)) {
    throw new Error(`${label}: “${text}” is not written like 2 or 2.5.`);
  }
  return isPercentage ? number / 100 : number;
}

/** NAME=VALUE gives the first two fields of a message. */
function entryOf(option: JobOption, text: string): Json {
  const { label, example, field } = option;
  const [, name, value] = /^(.+?)\s*=\s*([^=]+)$/.exec(text) ?? [];
  const [key, second] = field.parts ?? [];
  if (!name || !value || !key || !second) {
    throw new Error(`${label}: “${text}” is not written like ${example}.`);
  }
  switch (field.type) {
    case "Budget":
      return { name, limit: readQuantity(label, value, budgetUnits(name)) };
    case "InputShape": {
      const sizes = value.split(/[\s,x()[\]]+/).filter(Boolean);
      return { input: name, dimensions: sizes.map((size) => readQuantity(label, size, COUNTS)) };
    }
    case "Placement": {
      const [region, offset] = value.split("@");
      const pin = offset === undefined ? {} : { offset: readQuantity(label, offset, SIZES) };
      return { pattern: name, region, ...pin };
    }
    default:
      return { [key.name]: name, [second.name]: valuesOf(option, second, value)[0] };
  }
}

function valuesOf(option: JobOption, field: ProtoField, text: string): unknown[] {
  if (field.parts) return [entryOf(option, text)];
  switch (field.type) {
    case "BOOL":
      return text === "unset" ? [] : [text !== "false"];
    case "ENUM":
      return enumNames(option, text);
    case "STRING":
      return [text];
    case "UINT64":
      return [readQuantity(option.label, text, SIZES)];
    case "DOUBLE":
      return [decimal(option, text)];
    default:
      return [wholeNumber(option, text)];
  }
}

/** A list has one value on each line. */
export function setOption(spec: Json, option: JobOption, text: string): void {
  const { field } = option;
  const values = linesOf(text).flatMap((line) => valuesOf(option, field, line));
  if (values.length > 0) ownerIn(spec, option)[field.name] = field.repeated ? values : values[0];
}

/** Keeps a list's other values. NAME=VALUE takes the place of the entry of that NAME. */
export function changeOption(spec: Json, option: JobOption, text: string): void {
  const { field } = option;
  if (!field.repeated) {
    setOption(spec, option, text);
    return;
  }
  const added = valuesOf(option, field, text);
  const key = field.parts?.[0]?.name;
  const keyOf = (value: unknown) => (key ? (value as Json)[key] : value);
  const earlier = (valueIn(spec, option) ?? []) as unknown[];
  const kept = earlier.filter((value) => !added.map(keyOf).includes(keyOf(value)));
  ownerIn(spec, option)[field.name] = [...kept, ...added];
}

function entryText(option: JobOption, entry: Json): string {
  const [key, second] = option.field.parts ?? [];
  if (!key || !second) return "";
  // The JSON leaves out zeros.
  const [name, value] = [String(entry[key.name]), entry[second.name] ?? 0];
  switch (option.field.type) {
    case "Budget":
      return `${name}=${quantityText(Number(value), budgetUnits(name))}`;
    case "Placement":
      return `${name}=${[value, entry.offset ?? []].flat().map(String).join("@")}`;
    default:
      return `${name}=${valueText(option, second, value)}`;
  }
}

function valueText(option: JobOption, field: ProtoField, value: unknown): string {
  if (field.parts) return entryText(option, value as Json);
  switch (field.type) {
    case "BOOL":
      return option.choices.length === 1 ? String(option.choices) : String(value);
    case "ENUM":
      return String(value).toLowerCase().replaceAll("_", "-");
    case "UINT64":
      return quantityText(Number(value), SIZES);
    default:
      return String(option.form === "PERCENT" ? +(100 * Number(value)).toPrecision(12) : value);
  }
}

/** The text from which setOption would make the same value. */
export function optionText(spec: Json, option: JobOption): string {
  const values = [valueIn(spec, option) ?? []].flat();
  return values.map((value) => valueText(option, option.field, value)).join("\n");
}
