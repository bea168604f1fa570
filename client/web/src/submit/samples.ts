// Joins files of one sample each into an .npz file, as the command line does with a folder.
import { unzipSync, zipSync } from "fflate";

const NPY_MAGIC = [0x93, ...new TextEncoder().encode("NUMPY")];
const NPY_ALIGNMENT = 64;

interface Sample {
  /** NumPy's code for the type, such as <f4. */
  descr: string;
  /** Without its brackets. */
  shape: string;
  data: Uint8Array;
}

const isNpy = (file: Uint8Array) => NPY_MAGIC.every((byte, index) => file[index] === byte);

/** Files of the format's first version, which NumPy writes for any array of numbers. */
function readNpy(file: Uint8Array): Sample {
  const [version, , low = 0, high = 0] = file.subarray(NPY_MAGIC.length);
  const start = NPY_MAGIC.length + 4 + low + 256 * high;
  const header = new TextDecoder().decode(file.subarray(0, start));
  const [, descr, width] = /'descr': '(.[a-z](\d+))'/.exec(header) ?? [];
  const [, shape] = /'shape': \(([\d, ]*)\)/.exec(header) ?? [];
  if (!isNpy(file) || version !== 1 || !descr || shape === undefined) {
    throw new Error("it is no array of numbers from numpy.save");
  }
  if (header.includes("'fortran_order': True")) {
    throw new Error("it is in Fortran order; save numpy.ascontiguousarray of it");
  }
  const data = file.subarray(start);
  const sizes = (shape.match(/\d+/g) ?? []).map(Number);
  if (data.length !== sizes.reduce((a, b) => a * b, Number(width)))
    throw new Error("it is cut short");
  return { descr, shape, data };
}

function arraysIn(file: Uint8Array): [entry: string, Sample][] {
  const entries = isNpy(file) ? { "input_0.npy": file } : unzipSync(file);
  return Object.entries(entries)
    .map(([name, npy]): [string, Sample] => [name, readNpy(npy)])
    .sort(([a], [b]) => a.localeCompare(b));
}

function stackedNpy([first, ...rest]: Sample[]): Blob {
  if (!first) return new Blob();
  const fields = `{'descr': '${first.descr}', 'fortran_order': False, 'shape': (${rest.length + 1}, ${first.shape})}`;
  const before = NPY_MAGIC.length + 4;
  const length = NPY_ALIGNMENT * Math.ceil((before + fields.length + 1) / NPY_ALIGNMENT) - before;
  const start = Uint8Array.from([...NPY_MAGIC, 1, 0, length % 256, length >> 8]);
  const parts = [first, ...rest].map(({ data }) => data as BlobPart);
  return new Blob([start, `${fields.padEnd(length - 1)}\n`, ...parts]);
}

export async function stacked(files: [path: string, Blob][]): Promise<Blob> {
  const columns = new Map<string, Sample[]>();
  let firstTypes: string | undefined;
  for (const [path, contents] of files) {
    try {
      const arrays = arraysIn(new Uint8Array(await contents.arrayBuffer()));
      const types = arrays
        .map(([name, { descr, shape }]) => `${name} ${descr} (${shape})`)
        .join(", ");
      firstTypes ??= types;
      if (types !== firstTypes) throw new Error(`it has ${types}, and the first has ${firstTypes}`);
      for (const [name, sample] of arrays) {
        if (!columns.get(name)?.push(sample)) columns.set(name, [sample]);
      }
    } catch (error) {
      throw new Error(`${path} cannot join the samples: ${(error as Error).message}.`);
    }
  }
  const entries: Record<string, Uint8Array> = {};
  for (const [name, samples] of columns) {
    entries[name] = new Uint8Array(await stackedNpy(samples).arrayBuffer());
  }
  // With a fixed date, equal samples make an equal file, whose results the daemon has cached.
  return new Blob([zipSync(entries, { level: 0, mtime: new Date(1980, 0, 2) })]);
}
