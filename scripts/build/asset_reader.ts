import { ASSET_FOLDER, type Spans, SPANS_FILE } from "./layout.ts";

const spans: Spans = JSON.parse(Deno.readTextFileSync(new URL(SPANS_FILE, import.meta.url)));

export function readAsset(name: string): Uint8Array<ArrayBuffer> {
  if (!spans[name]) return Deno.readFileSync(new URL(`${ASSET_FOLDER}/${name}`, import.meta.url));
  const [offset, length] = spans[name];
  // Unlike `Deno.execPath()`, this still opens the executable after a command has deleted or replaced it.
  using executable = Deno.openSync("/proc/self/exe");
  executable.seekSync(offset, Deno.SeekMode.Start);
  const bytes = new Uint8Array(length);
  if ((executable.readSync(bytes) ?? 0) !== length) throw new Error(`The executable is damaged: ${name} is cut short`);
  return bytes;
}
