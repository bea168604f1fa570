// The form's files: a field for each part, and a question for each file that has none.
import { ArrowDownUp, FileQuestion, FileStack, FileUp, FolderUp, X } from "lucide-react";
import type { ChangeEvent } from "react";

import { bytes, count } from "../ui/format";
import {
  type Attachment,
  attachmentOf,
  inRole,
  type Role,
  ROLES,
  sampleSets,
  withRole,
} from "./attachments";
import { isOnnx } from "./onnx-weights";

const MOST_QUESTIONS = 12;
const LEAVE_OUT = "leave-out";

interface Props {
  files: Attachment[];
  onChange: (files: Attachment[]) => void;
}

/** Empties the input, so that the same file can be chosen again after it has changed. */
function takeFiles({ target }: ChangeEvent<HTMLInputElement>): File[] {
  const files = [...(target.files ?? [])];
  target.value = "";
  return files;
}

export function FileField({ role, files, onChange }: Props & { role: Role }) {
  const { label, accept, hint } = ROLES[role];
  const chosen = inRole(files, role);
  const others = files.filter((file) => file.role !== role);
  const names = chosen.map(({ path }) => path).join(", ");
  const choose = (picked: File[]) => {
    const paths = picked.map(({ name }) => name);
    const kept = role === "weight-files" ? chosen.filter(({ path }) => !paths.includes(path)) : [];
    const added = picked.map((file) => ({ ...attachmentOf(file), role }));
    if (added.length > 0) onChange([...others, ...kept, ...added]);
  };
  const unplace = () =>
    onChange([...others, ...chosen.map((file) => ({ ...file, role: undefined }))]);

  return (
    <div className={names ? "file-field filled" : "file-field"}>
      <label>
        <FileUp />
        <strong>{label}</strong>
        <span className="name">
          {chosen.map(({ path, size }) => `${path} (${bytes(size)})`).join(", ") || hint}
        </span>
        <input
          type="file"
          name={role}
          accept={accept}
          multiple={role === "weight-files"}
          onChange={(event) => choose(takeFiles(event))}
        />
      </label>
      {names && (
        <>
          <button
            type="button"
            className="quiet icon"
            aria-label={`Use ${names} for something else`}
            title="Use it for something else"
            onClick={unplace}
          >
            <ArrowDownUp />
          </button>
          <button
            type="button"
            className="quiet icon"
            aria-label={`Remove ${names}`}
            title="Remove"
            onClick={() => onChange(others)}
          >
            <X />
          </button>
        </>
      )}
    </div>
  );
}

function Question({ file, files, onChange }: Props & { file: Attachment }) {
  const answer = (role: string) =>
    onChange(
      role === LEAVE_OUT
        ? files.filter((other) => other !== file)
        : withRole(files, file, role as Role),
    );
  return (
    <label className="file-question">
      <FileQuestion />
      <span className="name">{file.path}</span>
      <select
        aria-label={`What ${file.path} is for`}
        value=""
        onChange={(event) => answer(event.target.value)}
      >
        <option value="">What is it for?</option>
        {Object.entries(ROLES).map(([role, { label }]) => (
          <option key={role} value={role}>
            {label}
          </option>
        ))}
        <option value={LEAVE_OUT}>Leave it out</option>
      </select>
    </label>
  );
}

function SamplesQuestion({ set, files, onChange }: Props & { set: Attachment }) {
  const samples = new Set("samples" in set.source ? set.source.samples : []);
  const others = files.filter((file) => !samples.has(file));
  return (
    <label className="file-question">
      <FileStack />
      <span className="name">
        The {count(samples.size)} arrays of {set.path}, one sample each
      </span>
      <select
        value=""
        onChange={({ target }) => onChange(withRole([...others, set], set, target.value as Role))}
      >
        <option value="">Join them as…</option>
        {(["calibration", "input"] as const).map((role) => (
          <option key={role} value={role}>
            {ROLES[role].label}
          </option>
        ))}
      </select>
    </label>
  );
}

function Questions(props: Props) {
  const { files, onChange } = props;
  const unplaced = inRole(files, undefined);
  if (unplaced.length === 0) return null;
  return (
    <fieldset className="file-questions warning" aria-label="Files without a part">
      {sampleSets(files).map((set) => (
        <SamplesQuestion key={set.path} set={set} {...props} />
      ))}
      {unplaced.slice(0, MOST_QUESTIONS).map((file, index) => (
        <Question key={`${index} ${file.path}`} file={file} {...props} />
      ))}
      {unplaced.length > MOST_QUESTIONS && (
        <p className="remark">And {count(unplaced.length - MOST_QUESTIONS)} more.</p>
      )}
      <button type="button" onClick={() => onChange(files.filter(({ role }) => role))}>
        {unplaced.length === 1 ? "Leave it out" : `Leave these ${count(unplaced.length)} out`}
      </button>
    </fieldset>
  );
}

/** The others are with their options, in the folded sections. */
export const MAIN_ROLES: Role[] = ["input", "calibration", "expect", "expect-classes"];

export function FileFields({ onFolder, ...props }: Props & { onFolder: (files: File[]) => void }) {
  const takesWeights = props.files.some(
    ({ role, path }) => role === "weight-files" || (role === "model" && isOnnx(path)),
  );
  return (
    <div className="file-fields">
      <FileField role="model" {...props} />
      {takesWeights && <FileField role="weight-files" {...props} />}
      {MAIN_ROLES.map((role) => (
        <FileField key={role} role={role} {...props} />
      ))}
      <div className="file-field">
        <label>
          <FolderUp />
          <strong>Folder</strong>
          <span className="name">Or all of these at once, by their names</span>
          <input
            type="file"
            {...{ webkitdirectory: "" }}
            onChange={(event) => onFolder(takeFiles(event))}
          />
        </label>
      </div>
      <Questions {...props} />
    </div>
  );
}
