import { useMutation } from "@tanstack/react-query";
import { Upload } from "lucide-react";
import { createContext, type ReactNode, use, useLayoutEffect, useState } from "react";

import { useMaySubmit, useServer } from "../api/queries";
import { Dialog } from "../ui/Dialog";
import { type Attachment, withAdded } from "./attachments";
import { type Draft, NEW_DRAFT, withFiles } from "./draft";
import { droppedFiles, folderFiles } from "./dropped-files";
import { SubmitDialog } from "./SubmitDialog";

const VIEWERS_CANNOT = "A viewer's token cannot submit models";

/** Opens the form, empty or with a draft. Absent for a token that may not submit. */
export const OpenForm = createContext<((draft?: Draft) => void) | undefined>(undefined);

/** Whether files are being dragged over the window. */
function useFileDrop(onDrop: (files: Promise<Attachment[]>) => void): boolean {
  const [dragging, setDragging] = useState(false);
  useLayoutEffect(() => {
    const listening = new AbortController();
    const listen = (
      type: "dragover" | "dragleave" | "drop",
      handle: (event: DragEvent, dragged: DataTransfer) => void,
    ) => {
      const forFiles = (event: DragEvent) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        handle(event, event.dataTransfer);
      };
      addEventListener(type, forFiles, { signal: listening.signal });
    };
    listen("dragover", () => setDragging(true));
    listen("dragleave", (event) => setDragging(event.relatedTarget !== null));
    listen("drop", (_, dragged) => {
      setDragging(false);
      onDrop(droppedFiles(dragged));
    });
    return () => listening.abort();
  }, [onDrop]);
  return dragging;
}

/** Lets a model be dropped on any page inside it, and gives those pages the submit form. */
export function Submissions({ children }: { children: ReactNode }) {
  const maySubmit = useMaySubmit();
  const project = useServer().data?.caller?.projects[0];
  const empty = { ...NEW_DRAFT, values: { ...NEW_DRAFT.values, project } };
  const [draft, setDraft] = useState<Draft>();
  const adding = useMutation({
    mutationFn: async (added: Promise<Attachment[]>) => withAdded(draft?.files ?? [], await added),
    onSettled: (files) => setDraft((now = empty) => withFiles(now, files ?? now.files)),
  });
  const dragging = useFileDrop(adding.mutate);
  const close = () => {
    setDraft(undefined);
    adding.reset();
  };

  return (
    <OpenForm value={maySubmit ? (given = empty) => setDraft(given) : undefined}>
      {children}
      {dragging && !draft && (
        <div className="drop-veil">
          <Upload />
          {maySubmit ? "Drop a model to submit it" : VIEWERS_CANNOT}
        </div>
      )}
      {draft && maySubmit && (
        <SubmitDialog
          draft={draft}
          onChange={setDraft}
          fileError={adding.error}
          onFolder={(files) => adding.mutate(folderFiles(files))}
          onClose={close}
        />
      )}
      {draft && !maySubmit && (
        <Dialog title="Not submitted" onClose={close}>
          <p>{VIEWERS_CANNOT}. Ask an admin for one with a stronger role.</p>
        </Dialog>
      )}
    </OpenForm>
  );
}

export function SubmitButton() {
  const open = use(OpenForm);
  if (!open) return null;
  return (
    <button className="primary" onClick={() => open()}>
      <Upload />
      Submit a model
    </button>
  );
}
