// What a view shows is kept in its URL, so that the URL can be shared.
import { useSearchParams } from "react-router-dom";

type Params = Record<string, string | undefined>;

function merged(base: string, changes: Params): URLSearchParams {
  const params = new URLSearchParams(base);
  for (const [name, value] of Object.entries(changes)) {
    if (value) params.set(name, value);
    else params.delete(name);
  }
  return params;
}

/** Empty parameters are left out. */
export function href(path: string, params: Params = {}): string {
  const query = merged("", params).toString();
  return query ? `${path}?${query}` : path;
}

export function jobPath(id: string): string {
  return `/jobs/${encodeURIComponent(id)}`;
}

/** Of the jobs of one submit. */
export function resultPath(jobs: { id: string }[]): string {
  const ids = jobs.map(({ id }) => id).join(",");
  return jobs.length === 1 ? jobPath(ids) : `/boards?jobs=${ids}`;
}

export function comparePath(before: string | undefined, after: string | undefined): string {
  return href("/compare", { before, after });
}

interface Query {
  /** Empty if the parameter is absent. */
  get: (name: string) => string;
  /** Changes the view, and leaves no step for the browser's Back button. */
  set: (changes: Params) => void;
  /** The target of a link to this view with some changes. */
  link: (changes: Params) => { search: string };
}

export function useUrlQuery(): Query {
  const [params, setParams] = useSearchParams();
  return {
    get: (name) => params.get(name) ?? "",
    set: (changes) => setParams(merged(location.search, changes), { replace: true }),
    link: (changes) => ({ search: merged(params.toString(), changes).toString() }),
  };
}
