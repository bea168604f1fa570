import { withGroupedBytes } from "./format";

/** The daemon's sentences, in which it writes `commands`, and its own --flags. */
export function Prose({ text }: { text: string }) {
  return withGroupedBytes(text)
    .split(/(`[^`]+`|\B--[a-z][a-z-]*)/)
    .map((part, index) => (index % 2 ? <code key={index}>{part.replaceAll("`", "")}</code> : part));
}
