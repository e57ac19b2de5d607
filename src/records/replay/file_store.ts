import { join } from "node:path";
import { randomId } from "../../base/random.ts";
import type { ReplaySettings } from "../../config/settings.ts";
import { messageOf } from "../../core/errors.ts";
import type { AuditLog, AuditStore } from "../../core/ports/audit.ts";
import { appendWhole } from "../../os/file_writes.ts";
import { lstatIfPresent } from "../../os/files.ts";
import { closeLocked, createLocked } from "../files.ts";
import { makeReplayFolder, pruneReplays } from "./folder.ts";
import { REPLAY_EXTENSION, safeFileName } from "./format.ts";
import { type Recorder, startRecorder } from "./recorder.ts";

export type { ReplaySettings };

/** Where replays go and how. With `auditKey`, each line also gets an HMAC. */
export type FileAuditOptions = { workingDirectory: string; settings?: ReplaySettings; auditKey?: string };

/** Records each start or resume of a session as a replay file in `.agentao/replays` of the workspace. */
export function fileAuditStore(options: FileAuditOptions): AuditStore {
  return {
    open: (sessionId) => Promise.try(() => openLog(sessionId, options)),

    async *readEvents(sessionId) {
      yield* (await import("./decode.ts")).readSessionReplays(options.workingDirectory, sessionId);
    },
  };
}

function openLog(sessionId: string, { workingDirectory, settings = {}, auditKey }: FileAuditOptions): AuditLog {
  const instanceId = randomId(12);
  const name = `${safeFileName(sessionId)}.${instanceId}${REPLAY_EXTENSION}`;
  const path = join(makeReplayFolder(workingDirectory), name);
  const file = createLocked(path);
  let recorder: Recorder;
  try {
    recorder = startRecorder({ sessionId, instanceId, settings, auditKey, write: (text) => appendWhole(file, text) });
  } catch (cause) {
    file.close();
    Deno.removeSync(path);
    throw writeError(path, cause);
  }
  pruneReplays(workingDirectory, settings.max_instances);

  // After a failure nothing more is written. A chain that went on over a gap would pass for a complete record.
  let failure: Error | undefined;
  let closed = false;

  function deferringFailure(write: () => void): void {
    try {
      if (!closed && !failure) write();
    } catch (cause) {
      failure = writeError(path, cause);
    }
  }

  return {
    path,
    offerRequest: (read) => deferringFailure(() => recorder.offerRequest(read)),
    recordRequest: settings.capture_flags?.capture_full_llm_io
      ? (request) => deferringFailure(() => recorder.recordRequest(request))
      : undefined,
    record(event) {
      if (closed) throw new Error("The replay is closed");
      if (failure) throw failure;
      try {
        recorder.record(event);
      } catch (cause) {
        throw failure = writeError(path, cause);
      }
    },
    close() {
      if (closed) return recorder.head();
      closed = true;
      try {
        if (!failure) recorder.finish();
        restoreIfRemoved(file, path, workingDirectory);
        pruneReplays(workingDirectory, settings.max_instances);
      } catch (cause) {
        throw writeError(path, cause);
      } finally {
        closeLocked(file);
      }
      return recorder.head();
    },
  };
}

/**
 * A command such as `git clean` can remove the record while it is being written. The open descriptor still reads it.
 */
function restoreIfRemoved(file: Deno.FsFile, path: string, workingDirectory: string): void {
  makeReplayFolder(workingDirectory);
  const present = lstatIfPresent(path);
  if (present?.ino === file.statSync().ino) return;
  if (present) Deno.removeSync(path);
  using copy = createLocked(path);
  const block = new Uint8Array(64 * 1024);
  file.seekSync(0, Deno.SeekMode.Start);
  for (let count; (count = file.readSync(block));) appendWhole(copy, block.subarray(0, count));
}

function writeError(path: string, cause: unknown): Error {
  return new Error(`cannot write ${path}: ${messageOf(cause)}`, { cause });
}
