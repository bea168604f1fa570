// An ONNX model may keep its weights in other files, which are uploaded as part of it.

// Fields of core/formats/onnx/onnx.proto.
const EXTERNAL_FILES = 20548;
const LOCATION = 1;
const CONTENTS = 2;

/** A tensor's entry with the key "location", up to its value's length. */
const LOCATION_ENTRY = "\n\blocation\x12";

export const isOnnx = (name: string): boolean => /\.onnx$/i.test(name);

function varint(number: number): number[] {
  return number < 128 ? [number] : [128 + (number % 128), ...varint(Math.floor(number / 128))];
}

/** A field of bytes in Protocol Buffers' encoding. The browser does not have to read the bytes. */
function field(number: number, ...parts: BlobPart[]): Blob {
  const value = new Blob(parts);
  return new Blob([Uint8Array.from([...varint(number * 8 + 2), ...varint(value.size)]), value]);
}

/** The files that the model names. Tensors lie at any depth, so it is searched and not parsed. */
export async function weightLocations(model: Blob): Promise<string[]> {
  const bytes = new Uint8Array(await model.arrayBuffer());
  const pieces = new TextDecoder("latin1").decode(bytes).split(LOCATION_ENTRY);
  const locations = new Set<string>();
  let at = 0;
  for (const piece of pieces.slice(0, -1)) {
    at += piece.length + LOCATION_ENTRY.length;
    const [low = 0, high = 0] = bytes.subarray(at);
    const [start, length] = low < 128 ? [at + 1, low] : [at + 2, low - 128 + 128 * high];
    locations.add(new TextDecoder().decode(bytes.subarray(start, start + length)));
  }
  return [...locations];
}

/** The locations that may mean the file. One that was chosen alone has lost its folders. */
export function locationsOf(path: string, locations: string[]): string[] {
  const plain = (location: string) => `/${location}`.replaceAll("/./", "/");
  const within = locations.filter((location) => `/${path}`.endsWith(plain(location)));
  if (within.length > 0) return within.sort((a, b) => b.length - a.length).slice(0, 1);
  return locations.filter((location) => plain(location).endsWith(`/${path}`));
}

export async function withWeights(model: Blob, weights: [path: string, Blob][]): Promise<Blob> {
  const locations = await weightLocations(model);
  const placed = new Map<string, Blob>();
  for (const [path, contents] of weights) {
    const [location, another] = locationsOf(path, locations);
    if (location === undefined)
      throw new Error(`The model keeps no weights in ${path}. Remove it.`);
    if (another !== undefined || placed.has(location)) {
      throw new Error(
        `The name ${path} does not tell which weights it has. Add the model's folder.`,
      );
    }
    placed.set(location, contents);
  }
  const fields = [...placed].map(([location, contents]) =>
    field(EXTERNAL_FILES, field(LOCATION, location), field(CONTENTS, contents)),
  );
  return new Blob([model, ...fields]);
}
