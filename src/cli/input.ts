// What a task is read from: spec files, parameters and standard input.
import { dirname, resolve } from "node:path";
import { abortable } from "../base/time.ts";
import { invalidInput, messageOf } from "../core/errors.ts";
import { decodeText, MAX_DOCUMENT_BYTES, readText } from "../os/files.ts";
import { openKernel } from "../os/system_calls.ts";
import type { SpecFile } from "../run/batch/plan.ts";

/** A spec file, which may also be a pipe, as with `--spec <(...)`. */
export async function readSpecFile(name: string, processDirectory: string): Promise<SpecFile> {
  const path = resolve(processDirectory, name);
  try {
    if (!Deno.statSync(path).isFifo) return { text: readText(path) ?? "", name, folder: dirname(path) };
    using pipe = await Deno.open(path);
    return { text: await readToEnd(pipe, name), name, folder: processDirectory };
  } catch (cause) {
    if (cause instanceof Deno.errors.NotFound) {
      const hint = name.includes(" ") ? "; to give the task itself, put --prompt before it" : "";
      throw invalidInput(`The spec ${path} does not exist${hint}`);
    }
    throw invalidInput(messageOf(cause), { cause });
  }
}

/** The values of `--param KEY=VALUE`. */
export function parseParameters(pairs: readonly string[] = []): Record<string, string> {
  const parameters = new Map<string, string>();
  for (const pair of pairs) {
    const [, name, value] = /^([A-Za-z_]\w*)=(.*)$/s.exec(pair) ?? [];
    if (name === undefined) {
      throw invalidInput(`--param needs NAME=VALUE, where NAME is an identifier, not "${pair.split("=")[0]}"`);
    }
    if (parameters.has(name)) throw invalidInput(`--param ${name} is given twice`);
    parameters.set(name, value!);
  }
  return Object.fromEntries(parameters);
}

const FIONREAD = 0x541b;
const CAN_ASK_KERNEL = Deno.build.os === "linux";

/** Without the FIONREAD ioctl, only a read shows whether a pipe holds data, and it gets this long. */
const READ_MS = CAN_ASK_KERNEL ? 0 : 50;

/** What stdin is connected to. A terminal and `/dev/null` give no input. */
export function stdinKind(): "none" | "file" | "pipe" {
  if (Deno.stdin.isTerminal()) return "none";
  try {
    const info = Deno.statSync("/dev/stdin");
    return info.isCharDevice ? "none" : info.isFile ? "file" : "pipe";
  } catch {
    return "pipe";
  }
}

/**
 * Piped input, read to its end. Undefined if there is none, or if a pipe stays silent for `waitMs`: many parents
 * leave one open that they never write to. `onLateInput` is called if data arrives later.
 */
export async function pipedInput(waitMs?: number, onLateInput?: () => void): Promise<string | undefined> {
  const first = await firstChunk(waitMs, onLateInput);
  return first && await readToEnd(Deno.stdin, "stdin", first);
}

/** Whether stdin already holds something other than white space. */
export async function stdinHoldsData(): Promise<boolean> {
  return hasText(await firstChunk(0));
}

type Reader = Pick<Deno.FsFile, "read">;

/** Reads a stream that may never end, such as a pipe, up to the limit on documents. */
async function readToEnd(reader: Reader, name: string, first?: Uint8Array): Promise<string> {
  const bytes = new Uint8Array(MAX_DOCUMENT_BYTES + 1);
  bytes.set(first ?? []);
  for (let size = first?.length ?? 0; size < bytes.length;) {
    const count = await reader.read(bytes.subarray(size));
    if (count === null) return decodeText(bytes.subarray(0, size), name);
    size += count;
  }
  throw invalidInput(`${name} has more than the limit of ${MAX_DOCUMENT_BYTES} bytes`);
}

async function firstChunk(waitMs?: number, onLateInput?: () => void): Promise<Uint8Array | undefined> {
  const kind = stdinKind();
  if (kind === "none") return undefined;
  const hasInput = kind === "file" || pipeHoldsData();
  const buffer = new Uint8Array(65_536);
  // A closed descriptor is no input.
  const reading = Deno.stdin.read(buffer).catch(() => 0).then((count) => buffer.subarray(0, count ?? 0));
  if (hasInput || waitMs === undefined) return await reading;
  try {
    return await abortable(reading, AbortSignal.timeout(Math.max(waitMs, READ_MS)));
  } catch {
    reading.then((late) => hasText(late) && onLateInput?.());
  }
}

function pipeHoldsData(): boolean {
  if (!CAN_ASK_KERNEL) return false;
  using kernel = openKernel();
  const count = new Int32Array(1);
  kernel.call("ioctl", 0, FIONREAD, count);
  return count[0]! > 0;
}

function hasText(bytes: Uint8Array | undefined): boolean {
  return new TextDecoder().decode(bytes).trim() !== "";
}
