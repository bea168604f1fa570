// What stands in for content that is empty, on its way, or out of reach.
import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Link } from "react-router-dom";

import { ApiError, hasCode } from "../api/client";
import { Callout } from "./Badge";
import { sentence } from "./format";
import { fullTime } from "./Time";

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  action?: ReactNode;
  children: ReactNode;
}

export function Empty({ icon: Icon, title, action, children }: EmptyProps) {
  return (
    <div className="empty">
      <Icon />
      <h2>{title}</h2>
      <p>{children}</p>
      {action}
    </div>
  );
}

export function Loading({ what }: { what: string }) {
  return (
    <div className="empty loading busy" role="status">
      <LoaderCircle />
      <p>Loading {what}…</p>
    </div>
  );
}

const REMEDIES: Record<string, string> = {
  UNAVAILABLE: "Check that paddockd is running, and that this machine can reach it.",
  NOT_FOUND: "Check the link. It may belong to a project that your token does not cover.",
  PERMISSION_DENIED: "Ask an admin for a token with a stronger role.",
};

function Explanation({ error }: { error: Error }) {
  return (
    <>
      {sentence(error.message).replace(/\.?$/, ".")}{" "}
      {error instanceof ApiError && REMEDIES[error.code]}
    </>
  );
}

/** In a dialog that scrolls, a refusal may appear below the fold. */
function reveal(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "center" });
}

/** Why something that the user asked for was not done. */
export function Refusal({ title, error }: { title?: string; error: Error | null }) {
  if (!error) return null;
  return (
    <Callout tone="bad" title={title}>
      <p ref={reveal}>
        <Explanation error={error} />
      </p>
    </Callout>
  );
}

const PATIENCE_MS = 5000;
const SILENCE = new ApiError("UNAVAILABLE", "The daemon is not answering.");

/** A daemon that is paused or cut off fails no call. It just never answers. */
function useIsOverdue({ isFetching, isPlaceholderData, dataUpdatedAt }: UseQueryResult): boolean {
  const [overdueAfter, setOverdueAfter] = useState<number>();
  const isWaiting = isFetching && !isPlaceholderData;
  useEffect(() => {
    if (!isWaiting) return;
    const timer = setTimeout(() => setOverdueAfter(dataUpdatedAt), PATIENCE_MS);
    return () => clearTimeout(timer);
  }, [isWaiting, dataUpdatedAt]);
  return overdueAfter === dataUpdatedAt;
}

interface LoadedProps<Data> {
  query: UseQueryResult<Data>;
  /** Such as "the job". */
  what: string;
  children: (data: Data) => ReactNode;
}

/** Shows a query's data once there is some, and keeps it in view if a later poll fails or hangs. */
export function Loaded<Data>({ query, what, children }: LoadedProps<Data>) {
  const { data, error } = query;
  // A query without data forgets its error at each new try, which would make the page blink.
  const [lastError, setLastError] = useState(error);
  if (error && error !== lastError) setLastError(error);
  const isOverdue = useIsOverdue(query);
  const doubt = error ?? (isOverdue && SILENCE);

  if (data !== undefined) {
    return (
      <>
        {doubt && (
          <Callout tone="warning" title="This may be out of date">
            <p>
              <Explanation error={doubt} /> The last answer came{" "}
              {fullTime(new Date(query.dataUpdatedAt))}.
            </p>
          </Callout>
        )}
        {children(data)}
      </>
    );
  }
  if (!lastError || !query.isFetched) return <Loading what={what} />;

  const hopeless = hasCode(lastError, "NOT_FOUND") || hasCode(lastError, "INVALID_ARGUMENT");
  const action = hopeless ? (
    <Link className="button" to="/jobs">
      See all jobs
    </Link>
  ) : (
    <button onClick={() => void query.refetch()}>Try again</button>
  );
  return (
    <div role="alert">
      <Empty icon={CircleAlert} title={`Could not load ${what}`} action={action}>
        <Explanation error={lastError} />
      </Empty>
    </div>
  );
}
