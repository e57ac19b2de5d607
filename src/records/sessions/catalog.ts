import { AgentaoError, messageOf } from "../../core/errors.ts";
import type { SessionLog, SessionSummary, StoredSession } from "../../core/ports/sessions.ts";
import { appendWhole } from "../../os/file_writes.ts";
import { lstatIfPresent } from "../../os/files.ts";
import { closeLocked, listFiles, newestFirst, removeUnlessInUse } from "../files.ts";
import { pythonFileId, pythonSessionFiles, readPythonSession, readPythonSummary } from "../python/sessions.ts";
import { select } from "../select.ts";
import { SESSION_EXTENSION } from "./format.ts";
import { sessionLog } from "./log.ts";
import { idFromPath, readSession, readSummary } from "./read.ts";

type Resumed = { session: StoredSession; log: SessionLog };

/** One place and format in which sessions are stored. */
type SessionSource = {
  paths(): string[];
  /** The id that a file's name gives. */
  idFromPath(path: string): string;
  readSummary(path: string): SessionSummary | undefined;
  read(path: string): StoredSession | undefined;
  resume(path: string): Resumed | undefined;
  remove(path: string): void;
};

type CatalogEntry = { source: SessionSource; path: string; summary: SessionSummary };
type CreateLog = (id: string, createdAt: string) => SessionLog;

/** Finds, reads and removes a workspace's sessions: ours in `folder`, and the Python Agentao's in the workspace. */
export function sessionCatalog(
  { folder, workingDirectory, create }: { folder: string | undefined; workingDirectory: string; create: CreateLog },
) {
  const own = ownSource(folder);
  const python = pythonSource(workingDirectory, create);
  const ownEntries = (paths: string[]) => readEntries(own, paths).sort(byNewest);

  /** File names and times narrow the choice, so that a resume opens only the files that could be meant. */
  function ownCandidates(selector: string): CatalogEntry[] {
    if (selector !== "latest") return ownEntries(own.paths().filter((path) => idFromPath(path).startsWith(selector)));
    for (const files of Map.groupBy(newestFirst(own.paths()), ({ modified }) => modified.getTime()).values()) {
      const entries = ownEntries(files.map(({ path }) => path));
      if (entries.length > 0) return entries;
    }
    return [];
  }

  /** A checkout can ship Python sessions, so those count only where none of the user's own matches. */
  function find(selector: string): CatalogEntry | undefined {
    const chosen = select(ownCandidates(selector), selector, ({ summary }) => [summary.id]);
    if (chosen) return chosen;
    const old = select(readEntries(python), selector, ({ summary, path }) => [summary.id, python.idFromPath(path)]);
    // A Python session that has been resumed goes on in a file of ours with the same id.
    return old && (ownEntries(own.paths().filter((path) => idFromPath(path) === old.summary.id))[0] ?? old);
  }

  return {
    list(limit = Infinity): SessionSummary[] {
      const byId = Map.groupBy([...ownEntries(own.paths()), ...readEntries(python)], ({ summary }) => summary.id);
      const distinct = [...byId.values()].flatMap((copies) => copies.slice(0, 1));
      return distinct.sort(byNewest).slice(0, limit).map(({ summary }) => summary);
    },

    show(selector: string): StoredSession | undefined {
      const entry = find(selector);
      return entry?.source.read(entry.path);
    },

    resume(selector: string): Resumed | undefined {
      const entry = find(selector);
      return entry?.source.resume(entry.path);
    },

    /** Gives the id of the session that it deleted. */
    delete(selector: string): string | undefined {
      const entry = find(selector);
      if (!entry) return undefined;
      entry.source.remove(entry.path);
      // The Python program saved a session many times, and any copy that stayed would bring it back.
      for (const { path, summary } of readEntries(python)) if (summary.id === entry.summary.id) python.remove(path);
      return entry.summary.id;
    },
  };
}

function ownSource(folder: string | undefined): SessionSource {
  return {
    paths: () => folder ? listFiles(folder, SESSION_EXTENSION) : [],
    idFromPath,
    readSummary(path) {
      using file = Deno.openSync(path);
      return readSummary(file, path);
    },
    read(path) {
      using file = Deno.openSync(path);
      return readSession(file, path)?.session;
    },
    resume: lockAndResume,
    remove(path) {
      if (!removeUnlessInUse({ path })) throw inUseError(idFromPath(path));
    },
  };
}

function pythonSource(workingDirectory: string, create: CreateLog): SessionSource {
  return {
    paths: () => pythonSessionFiles(workingDirectory),
    idFromPath: pythonFileId,
    readSummary: readPythonSummary,
    read: readPythonSession,
    resume: (path) => importSession(readPythonSession(path), create),
    remove: (path) => Deno.removeSync(path),
  };
}

/** A file that cannot be read is listed all the same: `latest` must refuse it, and not fall back to an older one. */
function readEntries(source: SessionSource, paths = source.paths()): CatalogEntry[] {
  return paths.flatMap((path) => {
    try {
      const summary = source.readSummary(path);
      return summary ? [{ source, path, summary }] : [];
    } catch (error) {
      return newestFirst([path]).map(({ modified }) => {
        const time = modified.toISOString();
        const title = `(unreadable: ${messageOf(error)})`;
        const summary = { id: source.idFromPath(path), title, model: "", createdAt: time, updatedAt: time };
        return { source, path, summary };
      });
    }
  });
}

function byNewest({ summary: a }: CatalogEntry, { summary: b }: CatalogEntry): number {
  return Date.parse(b.updatedAt) - Date.parse(a.updatedAt) || Date.parse(b.createdAt) - Date.parse(a.createdAt);
}

/** Continues a Python session in a file of ours, and leaves the old file as it is. */
function importSession(session: StoredSession, create: CreateLog): Resumed {
  const log = create(session.id, session.createdAt);
  const { messages, model, activeSkills } = session;
  for (const entry of [{ type: "context", messages }, { type: "state", model, activeSkills }] as const) {
    try {
      log.append(entry);
    } catch (error) {
      if (error instanceof Deno.errors.AlreadyExists) throw inUseError(session.id);
      // The log keeps the entry queued, and its next append reports the cause.
    }
  }
  return { session, log };
}

/** Locks one of our files and reads it. An incomplete last line is cut off only at the first append. */
function lockAndResume(path: string): Resumed | undefined {
  const { file, writeError } = openToContinue(path);
  let resumed: Resumed | undefined;
  try {
    if (!file.tryLockSync(!writeError)) throw inUseError(idFromPath(path));
    // Whoever held the lock a moment ago may have been removing the file.
    const stored = lstatIfPresent(path) && readSession(file, path);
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

function inUseError(id: string): AgentaoError {
  return new AgentaoError({
    type: "runtime_error",
    reason: "session_in_use",
    message: `Session ${id} is in use by another run. Wait for that run to end, or start a new session`,
  });
}
