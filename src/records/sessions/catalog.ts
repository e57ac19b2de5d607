import { AgentaoError, messageOf } from "../../core/errors.ts";
import type { SessionLog, SessionSummary, StoredSession } from "../../core/ports/sessions.ts";
import { unlessMissing } from "../../os/files.ts";
import { filesIn, newestFirst, removeUnlessInUse } from "../files.ts";
import { appendWhole, closeLocked } from "../line_file.ts";
import { pythonSessionFiles, readPythonSession, readPythonSummary, stemOf } from "../python/sessions.ts";
import { select } from "../select.ts";
import { SESSION_ENDING } from "./format.ts";
import { sessionLog } from "./log.ts";
import { idOf, readSession, readSummary } from "./read.ts";

type Found = { path: string; summary: SessionSummary; python: boolean };
type Resumed = { session: StoredSession; log: SessionLog };

/** Finds, reads and removes a workspace's sessions: ours in `folder`, and the Python Agentao's in the workspace. */
export function sessionCatalog({ folder, workingDirectory, create }: {
  folder: string | undefined;
  workingDirectory: string;
  create(id: string, createdAt: string): SessionLog;
}) {
  const ownPaths = () => folder ? filesIn(folder, SESSION_ENDING) : [];
  const read = (paths: string[]) => paths.flatMap((path) => describe(path, false)).sort(byNewest);

  /** Names and times narrow the choice, so that a resume opens only the files that could be meant. */
  function own(selector: string): Found[] {
    if (selector !== "latest") return read(ownPaths().filter((path) => idOf(path).startsWith(selector)));
    const byTime = Map.groupBy(newestFirst(ownPaths()), ({ modified }) => modified.getTime());
    return byTime.values().map((files) => read(files.map(({ path }) => path))).find(({ length }) => length > 0) ?? [];
  }

  function python(): Found[] {
    return pythonSessionFiles(workingDirectory).flatMap((path) => describe(path, true));
  }

  /** A checkout can ship sessions, so those count only where none of the user's own fits. */
  function find(selector: string): Found | undefined {
    const chosen = select(own(selector), selector, ({ summary }) => [summary.id]);
    if (chosen) return chosen;
    const theirs = select(python(), selector, ({ summary, path }) => [summary.id, stemOf(path)]);
    return theirs && (read(ownPaths().filter((path) => idOf(path) === theirs.summary.id))[0] ?? theirs);
  }

  /** Continues a Python session in a file of ours, and leaves the old one as it is. */
  function adopt(path: string): Resumed {
    const session = readPythonSession(path);
    const log = create(session.id, session.createdAt);
    const { messages, model, activeSkills } = session;
    for (const entry of [{ type: "context", messages }, { type: "state", model, activeSkills }] as const) {
      try {
        log.append(entry);
      } catch (error) {
        if (error instanceof Deno.errors.AlreadyExists) throw inUse(session.id);
        // The entry waits in the log, whose next append reports the cause.
      }
    }
    return { session, log };
  }

  return {
    list(limit = Infinity): SessionSummary[] {
      const byId = Map.groupBy([...read(ownPaths()), ...python()], ({ summary }) => summary.id);
      const distinct = [...byId.values()].flatMap((copies) => copies.slice(0, 1));
      return distinct.sort(byNewest).slice(0, limit).map(({ summary }) => summary);
    },

    show(selector: string): StoredSession | undefined {
      const found = find(selector);
      if (!found) return undefined;
      if (found.python) return readPythonSession(found.path);
      using file = Deno.openSync(found.path);
      return readSession(file, found.path)?.session;
    },

    resume(selector: string): Resumed | undefined {
      const found = find(selector);
      return found && (found.python ? adopt(found.path) : take(found.path));
    },

    delete(selector: string): boolean {
      const found = find(selector);
      if (!found) return false;
      const { id } = found.summary;
      if (!found.python && !removeUnlessInUse({ path: found.path })) throw inUse(id);
      for (const { path, summary } of python()) if (summary.id === id) Deno.removeSync(path);
      return true;
    },
  };
}

/** A file that cannot be read is listed all the same: `latest` must refuse it, and not fall back to an older one. */
function describe(path: string, python: boolean): Found[] {
  try {
    using file = python ? undefined : Deno.openSync(path);
    const summary = file ? readSummary(file, path) : readPythonSummary(path);
    return summary ? [{ path, summary, python }] : [];
  } catch (error) {
    return newestFirst([path]).map(({ modified }) => {
      const time = modified.toISOString();
      const [id, title] = [python ? stemOf(path) : idOf(path), `(unreadable: ${messageOf(error)})`];
      return { path, python, summary: { id, title, model: "", createdAt: time, updatedAt: time } };
    });
  }
}

function byNewest({ summary: a }: Found, { summary: b }: Found): number {
  return Date.parse(b.updatedAt) - Date.parse(a.updatedAt) || Date.parse(b.createdAt) - Date.parse(a.createdAt);
}

/** Locks one of our files and reads it. A torn last line is cut off only when there is something to add. */
function take(path: string): Resumed | undefined {
  const { file, writeError } = openToContinue(path);
  let resumed: Resumed | undefined;
  try {
    if (!file.tryLockSync(!writeError)) throw inUse(idOf(path));
    // Whoever held the lock a moment ago may have been removing the file.
    const stored = unlessMissing(() => Deno.lstatSync(path)) && readSession(file, path);
    if (!stored) return undefined;
    const { session, state, tail } = stored;
    const log = sessionLog({
      state,
      open() {
        if (writeError) throw writeError;
        if (tail.torn) file.truncateSync(tail.offset);
        else appendWhole(file, "\n");
        return file;
      },
      release: () => closeLocked(file),
    });
    return resumed = { session, log };
  } finally {
    if (!resumed) closeLocked(file);
  }
}

/** On a read-only disk a session can still be continued, though not saved. */
function openToContinue(path: string): { file: Deno.FsFile; writeError?: unknown } {
  try {
    return { file: Deno.openSync(path, { read: true, append: true }) };
  } catch (writeError) {
    return { file: Deno.openSync(path), writeError };
  }
}

function inUse(id: string): AgentaoError {
  return new AgentaoError({
    type: "runtime_error",
    reason: "session_in_use",
    message: `Session ${id} is in use by another run. Wait for that run to end, or start a new session`,
  });
}
