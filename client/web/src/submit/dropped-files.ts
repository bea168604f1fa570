// The files of a drop, with those inside any folders.
import { count } from "../ui/format";
import { type Attachment, attachmentOf } from "./attachments";

const MOST_FILES = 10_000;

/** Hidden files are an operating system's or git's. */
const isHidden = (path: string) => /(^|\/)\./.test(path);

function tooMany(): Error {
  return new Error(
    `The folder has more than ${count(MOST_FILES)} files. Give the job's own alone.`,
  );
}

async function collect(entry: FileSystemEntry, found: Attachment[]): Promise<void> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => {
      (entry as FileSystemFileEntry).file(resolve, reject);
    });
    if (found.push(attachmentOf(file, entry.fullPath.slice(1))) > MOST_FILES) throw tooMany();
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const nextBatch = () =>
    new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch = await nextBatch(); batch.length > 0; batch = await nextBatch()) {
    for (const child of batch) if (!isHidden(child.name)) await collect(child, found);
  }
}

export async function droppedFiles({ items }: DataTransfer): Promise<Attachment[]> {
  // The browser takes the items away when the event ends.
  const dropped = [...items].map((item) => [item.getAsFile(), item.webkitGetAsEntry()] as const);
  const found: Attachment[] = [];
  for (const [file, entry] of dropped) {
    const before = found.length;
    if (entry?.isDirectory) await collect(entry, found);
    else if (file) found.push(attachmentOf(file));
    if (entry && found.length === before) throw new Error(`The folder ${entry.name} has no files.`);
  }
  return found;
}

/** Of a folder that was chosen in the browser's dialog. */
export function folderFiles(files: File[]): Promise<Attachment[]> {
  const found = files
    .map((file) => attachmentOf(file))
    .filter(({ path }) => !isHidden(path.slice(path.indexOf("/"))));
  return found.length > MOST_FILES ? Promise.reject(tooMany()) : Promise.resolve(found);
}
