import type { SessionEntry, SessionLog } from "../../core/ports/sessions.ts";
import { appendWhole } from "../line_file.ts";
import { EMPTY_STATE, type Header, type State, titleOf } from "./format.ts";

/** The state is repeated this often, so that a listing finds it in a file's last block. */
const STATE_INTERVAL_BYTES = 32 * 1024;

export type LogTarget = {
  /** Gives the locked file. It is asked at the first entry, and again for as long as it throws. */
  open(): Deno.FsFile;
  /** Goes before the first entry of a new file. */
  header?: Header;
  state?: State;
  /** Called once at the end, with the file if there is one. */
  release(file: Deno.FsFile | undefined): void;
};

/**
 * Writes entries as they come. One that cannot be written waits and goes before the next, so the file always holds a
 * gapless start of the session, and catches up when the disk has room again.
 */
export function sessionLog(target: LogTarget): SessionLog {
  let { header, state = EMPTY_STATE } = target;
  let file: Deno.FsFile | undefined;
  let waiting: SessionEntry[] = [];
  let bytesSinceState = STATE_INTERVAL_BYTES;
  let closed = false;

  function write(entry: SessionEntry): void {
    file ??= target.open();
    const next = stateAfter(state, entry);
    const entryLine = entry.type === "state" ? "" : lineOf(entry);
    const withState = next !== state || bytesSinceState + entryLine.length >= STATE_INTERVAL_BYTES;
    const bytes = appendWhole(file, (header ? lineOf(header) : "") + entryLine + (withState ? lineOf(next) : ""));
    bytesSinceState = withState ? 0 : bytesSinceState + bytes;
    header = undefined;
    state = next;
  }

  return {
    append(entry) {
      if (closed) throw new Error("The session is closed");
      if (entry.type === "context") {
        waiting = waiting.filter(({ type }) => type === "state");
        entry = { type: "context", messages: [...entry.messages] };
      }
      waiting.push(entry);
      for (let first; (first = waiting[0]); waiting.shift()) write(first);
    },
    close() {
      if (closed) return;
      closed = true;
      target.release(file);
    },
  };
}

function stateAfter(state: State, entry: SessionEntry): State {
  if (entry.type === "state") {
    return { ...state, model: entry.model ?? state.model, active_skills: entry.activeSkills ?? state.active_skills };
  }
  const title = state.title || titleOf(entry.type === "message" ? [entry.message] : entry.messages);
  return title === state.title ? state : { ...state, title };
}

/** Readers tell a line's type from its first bytes, so that key goes first. */
function lineOf({ type, ...rest }: Header | State | SessionEntry): string {
  return `${JSON.stringify({ type, ...rest })}\n`;
}
