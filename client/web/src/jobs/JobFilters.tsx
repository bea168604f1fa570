import { useQuery } from "@tanstack/react-query";

import { rpc } from "../api/client";
import { type Job, Job_State, type ListJobsRequest, type Series } from "../api/messages";
import { LIST_POLL_MS, rpcQuery } from "../api/queries";
import { words } from "../ui/format";
import { SearchBox } from "../ui/SearchBox";
import { useUrlQuery } from "../ui/url";

const STATES = Object.values(Job_State).filter(
  (state) => state !== "STATE_UNSPECIFIED" && state !== "UNRECOGNIZED",
);

const SERIES_FILTERS: { param: string; field: keyof Series; all: string }[] = [
  { param: "project", field: "project", all: "All projects" },
  { param: "model", field: "modelName", all: "All models" },
  { param: "target", field: "target", all: "All targets" },
  { param: "branch", field: "branch", all: "All branches" },
];

/** The filters that the URL sets. */
export function useJobFilters(): Partial<ListJobsRequest> {
  const query = useUrlQuery();
  const filters: Partial<ListJobsRequest> = {};
  for (const { param, field } of [...SERIES_FILTERS, { param: "q", field: "search" } as const]) {
    if (query.get(param)) filters[field] = query.get(param).trim();
  }
  const state = STATES.find((state) => state.toLowerCase() === query.get("state"));
  return state ? { ...filters, state } : filters;
}

interface FilterProps {
  param: string;
  all: string;
  values: string[];
  label?: (value: string) => string;
}

function Filter({ param, all, values, label = String }: FilterProps) {
  const query = useUrlQuery();
  const chosen = query.get(param);
  const choices = [...new Set([...values, chosen])].filter(Boolean);
  if (!chosen && choices.length < 2) return null;
  return (
    <select
      aria-label={words(param)}
      className={chosen && "set"}
      value={chosen}
      onChange={(event) => query.set({ [param]: event.target.value, page: "" })}
    >
      <option value="">{all}</option>
      {choices.map((value) => (
        <option key={value} value={value}>
          {label(value)}
        </option>
      ))}
    </select>
  );
}

function seriesOf({ spec, summary }: Job): Series {
  const { project = "", modelName = "", options, source } = spec ?? {};
  const target = summary?.target ?? options?.target ?? "";
  return { project, modelName, target, branch: source?.branch ?? "" };
}

/** A job that has not finished is in no series yet, so the menus also take from the `listed`. */
export function JobFilters({ listed }: { listed: Job[] }) {
  const query = useUrlQuery();
  const known = useQuery({ ...rpcQuery(rpc.listSeries, {}), refetchInterval: LIST_POLL_MS });
  const series = [...(known.data?.series ?? []), ...listed.map(seriesOf)];
  return (
    <div className="filters" role="search">
      <SearchBox
        label="Search by model, target, branch, commit or id"
        value={query.get("q")}
        onChange={(q) => query.set({ q, page: "" })}
      />
      <Filter
        param="state"
        all="All states"
        values={STATES.map((state) => state.toLowerCase())}
        label={words}
      />
      {SERIES_FILTERS.map(({ param, field, all }) => (
        <Filter
          key={param}
          param={param}
          all={all}
          values={series.map((one) => one[field]).sort()}
        />
      ))}
    </div>
  );
}
