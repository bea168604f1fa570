import { useMutation, useQuery } from "@tanstack/react-query";
import { useRef } from "react";
import { useNavigate } from "react-router-dom";

import { rpc } from "../api/client";
import { optionNamed } from "../api/options";
import { rpcQuery, useServer } from "../api/queries";
import { Dialog } from "../ui/Dialog";
import { Field } from "../ui/layout";
import { Loaded, Refusal } from "../ui/states";
import { resultPath } from "../ui/url";
import { inRole } from "./attachments";
import { ACTION, ALL_BOARDS, type Draft, specOf, withFiles } from "./draft";
import { FileFields } from "./FileFields";
import { forEveryBoard, submitAll } from "./jobs";
import { bound, type FormProps, MoreOptions, OptionField } from "./OptionFields";
import { TargetField } from "./TargetField";

function ProjectField(form: FormProps) {
  const projects = useServer().data?.caller?.projects ?? [];
  return (
    <Field label={optionNamed("project").label}>
      {projects.length === 0 ? (
        <input {...bound(form, "project")} placeholder="default" />
      ) : (
        <select {...bound(form, "project")}>
          {projects.map((project) => (
            <option key={project}>{project}</option>
          ))}
        </select>
      )}
    </Field>
  );
}

function OptionFields(form: FormProps) {
  return (
    <Loaded query={useQuery(rpcQuery(rpc.listTargets, {}))} what="the targets">
      {({ targets }) => (
        <>
          <div className="form-grid">
            <TargetField targets={targets} {...form} />
            <Field label="Action">
              <select {...bound(form, ACTION)}>
                <option value="RUN">Compile and run</option>
                <option value="COMPILE">Compile only</option>
              </select>
            </Field>
            <OptionField name="io" {...form} />
            <ProjectField {...form} />
          </div>
          <MoreOptions
            target={targets.find(({ name }) => name === form.draft.values.target)}
            {...form}
          />
        </>
      )}
    </Loaded>
  );
}

async function submitDraft(draft: Draft, maxBytes: number, signal: AbortSignal) {
  const spec = await specOf(draft, maxBytes, signal);
  return submitAll(draft.values.target === ALL_BOARDS ? await forEveryBoard(spec) : [spec], signal);
}

interface Props extends FormProps {
  /** Why the files that were last given could not be taken. */
  fileError: Error | null;
  onFolder: (files: File[]) => void;
  onClose: () => void;
}

export function SubmitDialog({ fileError, onFolder, onClose, ...form }: Props) {
  const { draft, onChange } = form;
  const navigate = useNavigate();
  const maxBytes = useServer().data?.maxUploadBytes ?? Infinity;
  const closing = useRef(new AbortController());
  const submission = useMutation({
    mutationFn: () => submitDraft(draft, maxBytes, closing.current.signal),
  });
  const isReady = draft.files.length > 0 && inRole(draft.files, undefined).length === 0;
  const close = () => {
    closing.current.abort();
    onClose();
  };
  const send = () => {
    submission.mutate(undefined, {
      onSuccess(jobs) {
        onClose();
        navigate(resultPath(jobs));
      },
    });
  };

  return (
    <Dialog title="Submit a model" onClose={close}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          send();
        }}
      >
        <FileFields
          files={draft.files}
          onChange={(files) => onChange(withFiles(draft, files))}
          onFolder={onFolder}
        />
        <Refusal title="Not added" error={fileError} />
        <OptionFields {...form} />
        <Refusal title="Not submitted" error={submission.error} />
        <button
          className="primary"
          disabled={submission.isPending}
          data-autofocus={isReady || undefined}
        >
          {submission.isPending ? "Uploading…" : "Submit"}
        </button>
      </form>
    </Dialog>
  );
}
