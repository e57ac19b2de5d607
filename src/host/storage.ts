import type { Places } from "../core/places.ts";
import type { AuditStore } from "../core/ports/audit.ts";
import type { SessionStore } from "../core/ports/sessions.ts";
import { fileMemoryStores } from "../extensions/memory/sqlite/lazy_store.ts";
import type { MemoryStore } from "../extensions/memory/store.ts";
import { type ApprovalStore, fileApprovalStore } from "../records/approvals.ts";
import type { FileAuditOptions } from "../records/replay/file_store.ts";
import { fileSessionStore } from "../records/sessions/file_store.ts";

/** What is kept of one workspace. */
export type Storage = { runs: SessionStore; audit: AuditStore; approvals: ApprovalStore; memory: MemoryStore };

/** Keeps sessions and approval presets under `agentaoHome`, and replays and memories in the workspace's `.agentao`. */
export function workspaceStorage(options: Places & FileAuditOptions, replayRoot = options.workingDirectory): Storage {
  const audit = async () =>
    (await import("../records/replay/file_store.ts")).fileAuditStore({ ...options, workingDirectory: replayRoot });
  return {
    runs: fileSessionStore(options),
    approvals: fileApprovalStore(options),
    memory: fileMemoryStores(options).project,
    audit: {
      open: async (sessionId) => (await audit()).open(sessionId),
      async *readEvents(sessionId) {
        yield* (await audit()).readEvents(sessionId);
      },
    },
  };
}
