// A report's layers, as the views need them, and the one that is selected in all of them.
import { useMemo } from "react";

import type { FallbackOp, Layer, Origin, Report } from "../api/messages";
import { largest, sum } from "../ui/numbers";
import { useUrlQuery } from "../ui/url";

export interface Step extends Layer {
  /** Its place in the order of execution. */
  index: number;
  /** In the profile's unit. */
  cost: number;
  /** Why it is left to a portable kernel. */
  fallback: FallbackOp | undefined;
}

export interface Costs {
  steps: Step[];
  /** The best measure of cost that the layers have. */
  unit: "cycles" | "instructions" | "macs";
  total: number;
  highest: number;
}

export const UNIT_NAMES = { cycles: "cycles", instructions: "instructions", macs: "MACs" };

interface Operator {
  op: string;
  origin: Origin | undefined;
}

/** Finds each operator's entry. One node of the export may become many alike: they go in order. */
export function matcher<Entry extends Operator>(
  entries: Entry[],
): (operator: Operator) => Entry | undefined {
  const keyOf = ({ op, origin }: Operator) => `${op} ${origin?.node ?? ""}`;
  const waiting = new Map<string, Entry[]>();
  for (const entry of entries.toReversed()) {
    const alike = waiting.get(keyOf(entry));
    if (alike) alike.push(entry);
    else waiting.set(keyOf(entry), [entry]);
  }
  return (operator) => waiting.get(keyOf(operator))?.pop();
}

/** Of a finished program, Paddock knows neither the layers nor the RAM. */
export function isCompiledHere({ profile, memory }: Report): boolean {
  return !!profile?.layers.length || !!memory?.buffers.length;
}

function costsOf(report: Report): Costs {
  const layers = report.profile?.layers ?? [];
  const counts = (unit: Costs["unit"]) => layers.some((layer) => layer[unit] !== undefined);
  const unit = (["cycles", "instructions"] as const).find(counts) ?? "macs";
  const fallbackOf = matcher(report.graph?.fallbackOps ?? []);
  const steps = layers.map((layer, index) => ({
    ...layer,
    index,
    cost: layer[unit] ?? 0,
    fallback: layer.partition === undefined ? fallbackOf(layer) : undefined,
  }));
  const costs = steps.map((step) => step.cost);
  return { steps, unit, total: sum(costs), highest: largest(costs) };
}

/** What every view of a report is given. */
export interface ViewProps {
  report: Report;
  costs: Costs;
  selected: Step | undefined;
  select: (index: number | undefined) => void;
  /** The selection, if it is a node of the export that no layer is named after. */
  fusedNode: string;
  /** Selects the step, or without one the node itself. */
  selectNode: (node: string, step: Step | undefined) => void;
}

export function useViewProps(report: Report): ViewProps {
  const query = useUrlQuery();
  const costs = useMemo(() => costsOf(report), [report]);
  return {
    report,
    costs,
    selected: costs.steps[Number.parseInt(query.get("layer"))],
    select: (index) => query.set({ layer: index?.toString(), node: "" }),
    fusedNode: query.get("node"),
    selectNode: (node, step) =>
      query.set({ layer: step?.index.toString(), node: step ? "" : node }),
  };
}
