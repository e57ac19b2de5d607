import { isJsonObject, type Json, type JsonObject, tryParseObject } from "../../base/json.ts";
import { invalidInput, messageOf } from "../../core/errors.ts";
import { newerFormatError } from "../files.ts";
import { linesForward } from "../read_lines.ts";
import { PYTHON_REPLAY_VERSION, REPLAY_VERSION, type ReplayLine } from "./format.ts";

/** Is called for a line that is not a replay line. `last` marks one that a crash may have cut short. */
export type OnMalformed = (lineNumber: number, last: boolean) => void;

/** The lines of a file that are not blank, with their numbers. `last` marks one without a line break. */
export function* numberedLines(path: string): Generator<{ text: string; lineNumber: number; last: boolean }> {
  using file = openRegularFile(path);
  let lineNumber = 0;
  let previous = "";
  for (const { text } of linesForward(file, path)) {
    if (previous) yield { text: previous, lineNumber, last: false };
    lineNumber++;
    previous = text.trimEnd();
  }
  if (previous) yield { text: previous, lineNumber, last: true };
}

/** The lines of a replay file, ours or the Python Agentao's. It refuses a newer version. */
export function* readReplayLines(path: string, onMalformed?: OnMalformed): Generator<ReplayLine> {
  for (const { text, lineNumber, last } of numberedLines(path)) {
    const line = parseReplayLine(text, lineNumber, path);
    if (line) yield line;
    else onMalformed?.(lineNumber, last);
  }
}

/** Undefined if the text or object is not a replay line. `path` names the replay in the error for a newer version. */
export function parseReplayLine(stored: string | JsonObject, lineNumber: number, path: string): ReplayLine | undefined {
  const line = typeof stored === "string" ? tryParseObject(stored.trim()) : stored;
  if (typeof line?.kind !== "string" || !isJsonObject(line.payload)) return undefined;
  if (line.kind === "replay_header") refuseNewer(path, line.payload);
  return {
    kind: line.kind,
    payload: line.payload,
    session_id: optionalString(line.session_id),
    ts: optionalString(line.ts),
    turn_id: optionalString(line.turn_id),
    parent_turn_id: optionalString(line.parent_turn_id),
    agent: optionalString(line.agent),
    candidate: typeof line.candidate === "number" ? line.candidate : undefined,
    event_seq: typeof line.event_seq === "number" ? line.event_seq : undefined,
    lineNumber,
  };
}

/** From 1.3 on both programs use the same version numbers, but only our header has the key `signed`. */
export function isPythonHeader(header: JsonObject): boolean {
  const lacksOurMark = "capture_flags" in header && !("signed" in header);
  return compareVersion(header, REPLAY_VERSION) < 0 ||
    (lacksOurMark && compareVersion(header, PYTHON_REPLAY_VERSION) <= 0);
}

export function refuseNewer(path: string, header: JsonObject): void {
  if (compareVersion(header, REPLAY_VERSION) > 0 && !isPythonHeader(header)) {
    throw newerFormatError(path, String(header.schema_version), REPLAY_VERSION);
  }
}

/** Negative for an earlier version, positive for a later one, and NaN for a header without one. */
function compareVersion({ schema_version }: JsonObject, other: string): number {
  return schema_version === undefined ? NaN : String(schema_version).localeCompare(other, "en", { numeric: true });
}

function openRegularFile(path: string): Deno.FsFile {
  try {
    // Opening a pipe would wait for a writer.
    if (!Deno.statSync(path).isFile) throw new Error("it is not a regular file");
    return Deno.openSync(path);
  } catch (cause) {
    const why = cause instanceof Deno.errors.NotFound ? "there is no such file" : messageOf(cause);
    throw invalidInput(`Cannot read the replay ${path}: ${why}`, { cause });
  }
}

function optionalString(value: Json | undefined): string | undefined {
  return typeof value === "string" ? value : undefined;
}
