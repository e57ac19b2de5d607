import { jsonLine } from "../../base/json.ts";
import type { SessionEntry, SessionLog, StoredSession } from "../../core/ports/sessions.ts";
import { appendWhole } from "../../os/file_writes.ts";
import { deriveTitle, EMPTY_STATE, SESSION_VERSION, type SessionHeader, type SessionState } from "./format.ts";

/** The state is repeated this often, so that a listing finds it in a file's last block. */
const STATE_INTERVAL_BYTES = 32 * 1024;

type LogTarget = {
  /** Gives the locked file. It is called at the first entry, and again at each later one until it succeeds. */
  open(): Deno.FsFile;
  /** Goes before the first entry of a new file. */
  header?: SessionHeader;
  state?: SessionState;
  /** Called once at the end, with the file if there is one. */
  release(file: Deno.FsFile | undefined): void;
};

/**
 * Writes entries as they come. One that cannot be written is queued before the next, so the file always holds a
 * prefix of the session, and catches up when the disk has room again.
 */
export function sessionLog(target: LogTarget): SessionLog {
  let { header, state = EMPTY_STATE } = target;
  let file: Deno.FsFile | undefined;
  let queued: SessionEntry[] = [];
  let bytesSinceState = STATE_INTERVAL_BYTES;
  let closed = false;

  function write(entry: SessionEntry): void {
    file ??= target.open();
    const next = stateAfter(state, entry);
    const entryLine = entry.type === "state" ? "" : serializeLine(entry);
    const withState = next !== state || bytesSinceState + entryLine.length >= STATE_INTERVAL_BYTES;
    const bytes = appendWhole(
      file,
      (header ? serializeLine(header) : "") + entryLine + (withState ? serializeLine(next) : ""),
    );
    bytesSinceState = withState ? 0 : bytesSinceState + bytes;
    header = undefined;
    state = next;
  }

  return {
    append(entry) {
      if (closed) throw new Error("The session is closed");
      if (entry.type === "context") {
        queued = queued.filter(({ type }) => type === "state");
        entry = { type: "context", messages: [...entry.messages] };
      }
      queued.push(entry);
      for (let first; (first = queued[0]); queued.shift()) write(first);
    },
    close() {
      if (closed) return;
      closed = true;
      target.release(file);
    },
  };
}

/** What a copy of a session needs. Its active skills are found again in its messages. */
export type SessionCopy = Pick<StoredSession, "id" | "model" | "createdAt" | "messages">;

/** A whole session file that holds these messages. */
export function sessionFileText({ id, model, createdAt, messages }: SessionCopy, workspace: string): string {
  return [
    serializeLine({ type: "session", version: SESSION_VERSION, id, workspace, created_at: createdAt }),
    ...messages.map((message) => serializeLine({ type: "message", message })),
    serializeLine({ ...EMPTY_STATE, title: deriveTitle(messages), model }),
  ].join("");
}

function stateAfter(state: SessionState, entry: SessionEntry): SessionState {
  if (entry.type === "state") {
    return { ...state, model: entry.model ?? state.model, active_skills: entry.activeSkills ?? state.active_skills };
  }
  const title = state.title || deriveTitle(entry.type === "message" ? [entry.message] : entry.messages);
  return title === state.title ? state : { ...state, title };
}

/** Readers tell a line's type from its first bytes, so that key goes first. */
function serializeLine({ type, ...rest }: SessionHeader | SessionState | SessionEntry): string {
  return `${jsonLine({ type, ...rest })}\n`;
}
