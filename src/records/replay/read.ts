import { isJsonObject, type Json, type JsonObject } from "../../base/json.ts";
import { invalidInput, messageOf } from "../../core/errors.ts";
import { linesForward, objectIn } from "../read_lines.ts";
import { newerFormat } from "../versions.ts";
import { PYTHON_REPLAY_VERSION, REPLAY_VERSION, type ReplayLine } from "./format.ts";

/** Told of a line that is not a replay line. `last` marks one that a crash may have cut short. */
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
    const line = objectIn(text);
    if (typeof line?.kind !== "string" || !isJsonObject(line.payload)) {
      onMalformed?.(lineNumber, last);
      continue;
    }
    if (line.kind === "replay_header") refuseNewer(path, line.payload);
    yield {
      kind: line.kind,
      payload: line.payload,
      session_id: textOrNothing(line.session_id),
      ts: textOrNothing(line.ts),
      turn_id: textOrNothing(line.turn_id),
      parent_turn_id: textOrNothing(line.parent_turn_id),
      agent: textOrNothing(line.agent),
      event_seq: typeof line.event_seq === "number" ? line.event_seq : undefined,
      lineNumber,
    };
  }
}

/** From 1.3 on both programs use the same numbers. Only our header says whether the file is `signed`. */
export function isPythonHeader(header: JsonObject): boolean {
  const lacksOurMark = "capture_flags" in header && !("signed" in header);
  return compareVersion(header, REPLAY_VERSION) < 0 ||
    (lacksOurMark && compareVersion(header, PYTHON_REPLAY_VERSION) <= 0);
}

export function refuseNewer(path: string, header: JsonObject): void {
  if (compareVersion(header, REPLAY_VERSION) > 0 && !isPythonHeader(header)) {
    throw newerFormat(path, String(header.schema_version), REPLAY_VERSION);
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

function textOrNothing(value: Json | undefined): string | undefined {
  return typeof value === "string" ? value : undefined;
}
