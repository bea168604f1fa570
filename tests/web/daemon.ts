// A real paddockd with its worker, and its JSON API.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const EXAMPLE = path.join(ROOT, "examples/dial_tones/model.pt2");
export const DOWNLOADS = path.join(ROOT, "build/web-tests/downloads");

const PROGRAMS = path.dirname(process.env.PADDOCK ?? path.join(ROOT, "build/bin/paddock"));

/** Without the user's own settings, which may name a service that is in use. */
const ENVIRONMENT = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^PADDOCKD?_/.test(name)),
);

export class Daemon {
  /** Sent with each call that the test itself makes. */
  token = "";

  private constructor(
    private readonly child: ChildProcess,
    readonly url: string,
  ) {}

  /** It keeps its data in `folder`/data. */
  static async start(folder: string, ...flags: string[]): Promise<Daemon> {
    const logFile = path.join(folder, "paddockd.log");
    const log = openSync(logFile, "a");
    const addresses = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"];
    const child = spawn(
      path.join(PROGRAMS, "paddockd"),
      [...addresses, "--data", "data", ...flags],
      {
        cwd: folder,
        env: ENVIRONMENT,
        stdio: ["ignore", "pipe", log],
      },
    );
    closeSync(log);
    for await (const line of child.stdout ? createInterface(child.stdout) : []) {
      if (line.startsWith("http ")) return new Daemon(child, line.replace(" ", "://"));
    }
    throw new Error(`paddockd did not start:\n${readFileSync(logFile, "utf8")}`);
  }

  /** Stops it when `work` ends, however that ends. */
  async during<Result>(work: (daemon: Daemon) => Promise<Result>): Promise<Result> {
    try {
      return await work(this);
    } finally {
      await this.stop();
    }
  }

  /** It takes connections meanwhile, but answers none. */
  async paused(work: () => Promise<void>): Promise<void> {
    this.child.kill("SIGSTOP");
    await work().finally(() => this.child.kill("SIGCONT"));
  }

  private async stop(): Promise<void> {
    if (this.child.kill()) await once(this.child, "exit");
  }

  call<Response>(method: string, request: object = {}): Promise<Response> {
    return this.post(method, "application/json", JSON.stringify(request));
  }

  /** As the File message of a spec. */
  async upload(file: string, project = ""): Promise<object> {
    const route = `blobs?project=${encodeURIComponent(project)}`;
    const blob = await this.post<object>(
      route,
      "application/octet-stream",
      new Uint8Array(readFileSync(file)),
    );
    return { name: path.basename(file), blob };
  }

  /** Returns the job's id. */
  async submit(
    model: string,
    spec: { project?: string; [field: string]: unknown } = {},
  ): Promise<string> {
    const whole = { action: "RUN", model: await this.upload(model, spec.project), ...spec };
    return (await this.call<{ id: string }>("SubmitJob", { spec: whole })).id;
  }

  /** Returns the job's id, once it has finished. */
  async run(...job: Parameters<Daemon["submit"]>): Promise<string> {
    const id = await this.submit(...job);
    while (!(await this.call<{ finished?: string }>("GetJob", { id })).finished) await sleep(50);
    return id;
  }

  private async post<Response>(route: string, type: string, body: BodyInit): Promise<Response> {
    const headers = new Headers({ "Content-Type": type });
    if (this.token) headers.set("Authorization", `Bearer ${this.token}`);
    const response = await fetch(`${this.url}/api/v1/${route}`, { method: "POST", headers, body });
    if (!response.ok) throw new Error(`${route}: ${await response.text()}`);
    return (await response.json()) as Response;
  }
}
