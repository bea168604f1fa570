// The daemon's JSON API.
import { Blob as StoredBlob, type File as StoredFile, PaddockDefinition } from "./messages";
import { spelled, spelledJson } from "./options";

export const rpc = PaddockDefinition.methods;

export interface Method<Request, Response> {
  name: string;
  requestType: { create(base?: never): Request; toJSON(message: Request): unknown };
  responseType: { fromJSON(json: unknown): Response };
}

export class ApiError extends Error {
  constructor(
    /** A gRPC status, such as NOT_FOUND. */
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof ApiError && error.code === code;
}

// Shared by all tabs, so that a link from a pull request opens without a new sign-in.
const TOKEN_KEY = "paddock.token";

// A tab never acts with another token than the one whose name and jobs it shows.
let token = localStorage.getItem(TOKEN_KEY) ?? undefined;

export function hasToken(): boolean {
  return token !== undefined;
}

export function storeToken(secret: string | undefined): void {
  token = secret;
  if (secret === undefined) localStorage.removeItem(TOKEN_KEY);
  else localStorage.setItem(TOKEN_KEY, secret);
}

/** Starts afresh when another tab signs in or out. */
export function followOtherTabs(): void {
  addEventListener("storage", () => {
    if ((localStorage.getItem(TOKEN_KEY) ?? undefined) !== token) location.reload();
  });
}

async function errorOf(response: Response): Promise<ApiError> {
  // A proxy in front of the daemon answers in its own words.
  const body = (await response.json().catch(() => ({}))) as { code?: string; message?: string };
  return new ApiError(
    body.code ?? "UNAVAILABLE",
    spelled(body.message ?? `The server answered with HTTP status ${response.status}.`),
  );
}

async function send(path: string, init: RequestInit): Promise<Response> {
  const headers = new Headers(init.headers);
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(`/api/v1/${path}`, { ...init, headers }).catch(() => {
    throw new ApiError("UNAVAILABLE", "The daemon does not answer.");
  });
  if (!response.ok) throw await errorOf(response);
  return response;
}

/** The response as the daemon wrote it. */
export async function callForJson<Request>(
  { name, requestType }: Method<Request, unknown>,
  request: NoInfer<Partial<Request>>,
  signal?: AbortSignal,
): Promise<unknown> {
  const body = JSON.stringify(requestType.toJSON({ ...requestType.create(), ...request }));
  const headers = { "Content-Type": "application/json" };
  return (await send(name, { method: "POST", headers, body, signal })).json();
}

export async function call<Request, Response>(
  method: Method<Request, Response>,
  request: NoInfer<Partial<Request>>,
  signal?: AbortSignal,
): Promise<Response> {
  return method.responseType.fromJSON(spelledJson(await callForJson(method, request, signal)));
}

export async function upload(
  body: Blob,
  project: string,
  signal: AbortSignal,
): Promise<StoredBlob> {
  const query = new URLSearchParams({ project }).toString();
  const headers = { "Content-Type": "application/octet-stream" };
  const response = await send(`blobs?${query}`, { method: "POST", headers, body, signal });
  return StoredBlob.fromJSON(await response.json());
}

export async function download(file: StoredFile, project: string): Promise<Blob> {
  const query = new URLSearchParams({ project }).toString();
  return (await send(`blobs/${file.blob?.sha256 ?? ""}?${query}`, {})).blob();
}

/** Makes a submit safe to repeat. Unlike randomUUID, it also works on a page without TLS. */
export function newRequestId(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
