import { ChevronLeft, ChevronRight, Layers, X } from "lucide-react";
import type { ComponentType, ReactNode } from "react";
import { Link } from "react-router-dom";

import type { Job, Report } from "../api/messages";
import { count, moduleOf, percent, sourceLine, words } from "../ui/format";
import { Empty } from "../ui/states";
import { href, jobPath, useUrlQuery } from "../ui/url";
import { AccuracyView } from "./AccuracyView";
import { BaselineView } from "./BaselineView";
import { DetailsView } from "./DetailsView";
import { FunctionsView } from "./FunctionsView";
import { GraphView } from "./GraphView";
import { LayersView } from "./LayersView";
import { LogsView } from "./LogsView";
import { MemoryView } from "./MemoryView";
import { UNIT_NAMES, useViewProps, type ViewProps } from "./profile";

function Selection({ costs, selected, fusedNode, select }: ViewProps) {
  if (costs.steps.length === 0) return null;
  const index = selected?.index ?? -1;
  const isSet = !!selected || fusedNode !== "";
  const button = (label: string, icon: ReactNode, to: number | undefined, disabled: boolean) => (
    <button
      className="quiet icon"
      aria-label={label}
      title={label}
      disabled={disabled}
      onClick={() => select(to)}
    >
      {icon}
    </button>
  );
  return (
    <section className={isSet ? "selection set" : "selection"} aria-label="Selected layer">
      <p aria-live="polite">
        {selected ? (
          <>
            <span>Step {index}</span>
            <strong>{moduleOf(selected.origin) || selected.name}</strong>
            <span>{selected.op}</span>
            <code>{sourceLine(selected.origin)}</code>
            {selected.fallback && <span>Fallback: {selected.fallback.reason}</span>}
            {selected[costs.unit] !== undefined && costs.total > 0 && (
              <span>
                {count(selected.cost)} {UNIT_NAMES[costs.unit]},{" "}
                {percent(selected.cost / costs.total)}
              </span>
            )}
          </>
        ) : fusedNode ? (
          <>
            <strong>{fusedNode}</strong>
            <span>It has no step of its own, as it is an input or part of another layer.</span>
          </>
        ) : (
          "Select a layer to follow it through every view."
        )}
      </p>
      {button("Previous layer", <ChevronLeft />, index - 1, index <= 0)}
      {button("Next layer", <ChevronRight />, index + 1, index + 1 === costs.steps.length)}
      {button("Clear the selection", <X />, undefined, !isSet)}
    </section>
  );
}

function needingLayers(View: ComponentType<ViewProps>): ComponentType<ViewProps> {
  return function ViewOfLayers(props) {
    if (props.costs.steps.length > 0) return <View {...props} />;
    return (
      <Empty icon={Layers} title="This report has no layers">
        Paddock sees inside only what it compiles. Submit the model itself to get them.
      </Empty>
    );
  };
}

const LAYER_VIEWS = {
  layers: needingLayers(LayersView),
  memory: MemoryView,
  graph: needingLayers(GraphView),
  accuracy: AccuracyView,
};

function LayerView({ report, View }: { report: Report; View: ComponentType<ViewProps> }) {
  const props = useViewProps(report);
  return (
    <>
      <Selection {...props} />
      <View {...props} />
    </>
  );
}

/** By their names in the URL. */
function viewsOf(job: Job): Map<string, ReactNode> {
  const { report } = job;
  const views = new Map<string, ReactNode>();
  if (job.spec?.action !== "PROFILE") {
    for (const [name, View] of Object.entries(LAYER_VIEWS)) {
      if (report) views.set(name, <LayerView report={report} View={View} />);
    }
  } else if (report?.profile?.functions.length) {
    views.set("functions", <FunctionsView profile={report.profile} />);
  }
  const comparison = report?.baseline?.comparison;
  if (comparison) views.set("baseline", <BaselineView job={job} comparison={comparison} />);
  return views.set("logs", <LogsView job={job} />).set("details", <DetailsView job={job} />);
}

/** The one that says most about how the job ended. */
function firstView({ report, artifacts }: Job, [first = ""]: string[]): string {
  if (report?.misfit?.shortfalls.some(({ memory }) => memory !== "flash")) return "memory";
  const hasLog = artifacts.some(({ name }) => name.endsWith(".log"));
  return first === "logs" && !hasLog ? "details" : first;
}

export function JobViews({ job, view }: { job: Job; view: string }) {
  const query = useUrlQuery();
  const selection = { layer: query.get("layer"), node: query.get("node") };
  const views = viewsOf(job);
  const names = [...views.keys()];
  const current = views.has(view) ? view : firstView(job, names);
  return (
    <>
      <nav className="tabs" aria-label="Views of the job">
        {names.map((name) => (
          <Link
            key={name}
            to={href(`${jobPath(job.id)}/${name}`, selection)}
            aria-current={name === current && "page"}
          >
            {words(name)}
          </Link>
        ))}
      </nav>
      {views.get(current)}
    </>
  );
}
