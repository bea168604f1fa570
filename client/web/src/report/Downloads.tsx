import { useMutation } from "@tanstack/react-query";
import { zipSync } from "fflate";
import { Download, Package } from "lucide-react";

import { callForJson, download, rpc } from "../api/client";
import type { File as StoredFile, Job } from "../api/messages";
import { useMaySubmit } from "../api/queries";
import { modelOf } from "../jobs/labels";
import { experimentOn, submit, withChanges } from "../submit/jobs";
import { ActionButton } from "../ui/ActionButton";
import { Dialog } from "../ui/Dialog";
import { bytes, counted } from "../ui/format";
import { Refusal } from "../ui/states";
import { href, jobPath } from "../ui/url";
import { isCompiledHere } from "./profile";

const BUNDLE = "c/";

interface Offer {
  name: string;
  remark: string;
  fetch: () => Promise<Blob>;
}

/** In the daemon's own JSON, which the parsed report no longer is. */
async function reportFile(id: string): Promise<Blob> {
  const { report } = (await callForJson(rpc.getJob, { id })) as { report: unknown };
  return new Blob([JSON.stringify(report, null, 2), "\n"]);
}

async function zipOf(files: StoredFile[], project: string): Promise<Blob> {
  const entries: Record<string, Uint8Array> = {};
  // One at a time, as a token may have only so many transfers.
  for (const file of files) {
    entries[file.name] = new Uint8Array(await (await download(file, project)).arrayBuffer());
  }
  return new Blob([zipSync(entries)]);
}

function offersOf(job: Job): Offer[] {
  const { id, spec, report, artifacts } = job;
  const { project = "", model, inputs, calibration, expected, expectedClasses } = spec ?? {};
  const bundle = artifacts.filter(({ name }) => name.startsWith(BUNDLE));
  const given = [model, inputs, calibration, expected, expectedClasses].filter((file) => !!file);
  const offers = [...artifacts.filter((file) => !bundle.includes(file)), ...given].map((file) => ({
    name: file.name,
    remark: (given.includes(file) ? "submitted, " : "") + bytes(file.blob?.sizeBytes),
    fetch: () => download(file, project),
  }));
  if (report) offers.unshift({ name: "report.json", remark: "", fetch: () => reportFile(id) });
  if (bundle.length > 0) {
    const remark = `the C bundle, ${counted(bundle.length, "file")}`;
    offers.unshift({ name: `${modelOf(job)}.zip`, remark, fetch: () => zipOf(bundle, project) });
  }
  return offers;
}

/** A plain link could not carry the token. */
async function save({ name, fetch }: Offer): Promise<void> {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([await fetch()], { type: "application/octet-stream" }));
  link.download = name.slice(name.lastIndexOf("/") + 1);
  link.click();
  URL.revokeObjectURL(link.href);
}

/** It passed on a Cortex-M, whose one delegate is Paddock's own, and has no bundle yet. */
function couldHaveBundle({ state, spec, report }: Job): boolean {
  if (state !== "SUCCEEDED" || spec?.options?.emitC || !report?.graph?.partitions) return false;
  return isCompiledHere(report) && !report.memory?.npu && !report.memory?.excludesDelegate;
}

async function makeBundle(job: Job): Promise<string> {
  const { id } = await submit(withChanges(experimentOn(job), [{ name: "emit", value: "c" }]));
  return href(jobPath(id), { download: "when-done" });
}

export function Downloads({ job, onClose }: { job: Job; onClose: () => void }) {
  const maySubmit = useMaySubmit();
  const saving = useMutation({ mutationFn: save });
  return (
    <Dialog title="Download" onClose={onClose}>
      <div className="choices">
        {maySubmit && couldHaveBundle(job) && (
          <ActionButton act={() => makeBundle(job)} failure="Not submitted">
            <Package />
            <span className="name">Make a C bundle</span>
            <small>for a firmware project</small>
          </ActionButton>
        )}
        {offersOf(job).map((offer, index) => (
          <button key={index} disabled={saving.isPending} onClick={() => saving.mutate(offer)}>
            <Download />
            <span className="name">{offer.name}</span>
            <small>{offer.remark}</small>
          </button>
        ))}
      </div>
      <Refusal title="Not downloaded" error={saving.error} />
    </Dialog>
  );
}
