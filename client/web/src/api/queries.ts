// Calls as React hooks, with caching and polling.
import {
  MutationCache,
  QueryCache,
  QueryClient,
  queryOptions,
  useQuery,
  type UseQueryResult,
} from "@tanstack/react-query";

import { call, hasCode, type Method, rpc } from "./client";
import type { Job, Server } from "./messages";

export const LIST_POLL_MS = 2000;
const JOB_POLL_MS = 500;

/** A token that is revoked or expires while in use leads back to the sign-in page. */
function onError(error: Error): void {
  if (!hasCode(error, "UNAUTHENTICATED")) return;
  void queryClient.invalidateQueries({
    queryKey: [rpc.getServer.name],
    predicate: ({ state }) => state.status === "success",
  });
}

export const queryClient: QueryClient = new QueryClient({
  // A daemon on this machine answers whatever the browser thinks of the network.
  defaultOptions: {
    queries: { retry: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({ onError }),
  mutationCache: new MutationCache({ onError }),
});

export function rpcQuery<Request, Response>(
  method: Method<Request, Response>,
  request: NoInfer<Partial<Request>>,
) {
  return queryOptions({
    queryKey: [method.name, request],
    queryFn: ({ signal }) => call(method, request, signal),
  });
}

export function isFinished(job: Job): boolean {
  return job.state === "SUCCEEDED" || job.state === "FAILED" || job.state === "CANCELLED";
}

/** Follows the job until it has finished. */
export function jobQuery(id: string, pollMs = JOB_POLL_MS) {
  return queryOptions({
    ...rpcQuery(rpc.getJob, { id }),
    enabled: id !== "",
    staleTime: pollMs,
    refetchOnWindowFocus: false,
    refetchInterval: ({ state }) => (state.data && !isFinished(state.data) ? pollMs : false),
  });
}

export function useJob(id: string): UseQueryResult<Job> {
  return useQuery(jobQuery(id));
}

/** Lets the daemon write a large report while the page is still starting. */
export function prefetch(jobId: string | undefined): void {
  // The pages that use the answers show any error.
  void Promise.allSettled([
    queryClient.query(rpcQuery(rpc.getServer, {})),
    jobId && queryClient.query(rpcQuery(rpc.getJob, { id: jobId })),
  ]);
}

/** Shows a job that a call has just returned, without waiting for the next poll. */
export function rememberJob(job: Job): void {
  queryClient.setQueryData(rpcQuery(rpc.getJob, { id: job.id }).queryKey, job);
  void queryClient.invalidateQueries({ queryKey: [rpc.listJobs.name] });
}

export function useServer(): UseQueryResult<Server> {
  return useQuery({
    ...rpcQuery(rpc.getServer, {}),
    staleTime: Infinity,
    retryOnMount: false,
    refetchOnWindowFocus: false,
  });
}

export function useMaySubmit(): boolean {
  const caller = useServer().data?.caller;
  return !caller || caller.role === "SUBMITTER" || caller.role === "ADMIN";
}
