import { join } from "node:path";
import type { Places } from "../../core/places.ts";
import type { SessionLog, SessionStore } from "../../core/ports/sessions.ts";
import { OWNER_ONLY_FOLDER } from "../../os/file_writes.ts";
import { workspaceKey } from "../files.ts";
import { closeLocked, createLocked } from "../line_file.ts";
import { SESSION_VERSION, sessionPath } from "./format.ts";
import { sessionLog } from "./log.ts";
import { pruneSessions } from "./prune.ts";

/** Where a workspace's sessions are kept, if anywhere. */
export function sessionFolder({ agentaoHome, workingDirectory }: Places): string | undefined {
  return agentaoHome && join(agentaoHome, "sessions", workspaceKey(workingDirectory));
}

/** Keeps each session of a workspace as one append-only file under Agentao's home folder. */
export function fileSessionStore(places: Places): SessionStore {
  const { workingDirectory } = places;
  const folder = sessionFolder(places);

  function create(id: string, createdAt = new Date().toISOString()): SessionLog {
    return sessionLog({
      header: { type: "session", version: SESSION_VERSION, id, workspace: workingDirectory, created_at: createdAt },
      open() {
        if (!folder) throw new Error("there is no folder for it; set HOME or AGENTAO_HOME");
        Deno.mkdirSync(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
        return createLocked(sessionPath(folder, id));
      },
      release(file) {
        if (!file || !folder) return;
        try {
          if (file.statSync().size === 0) Deno.removeSync(sessionPath(folder, id));
          pruneSessions(folder);
        } catch {
          // A failed clean-up must not fail this session. The next one tries again.
        }
        closeLocked(file);
      },
    });
  }

  // Every run writes a session and few read one, so the catalogue loads on first use.
  const catalog = async () => (await import("./catalog.ts")).sessionCatalog({ folder, workingDirectory, create });

  return {
    create: (id) => create(id),
    list: async (limit) => (await catalog()).list(limit),
    show: async (selector) => (await catalog()).show(selector),
    resume: async (selector) => (await catalog()).resume(selector),
    delete: async (selector) => (await catalog()).delete(selector),
  };
}
