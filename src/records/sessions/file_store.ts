import { dirname, join } from "node:path";
import type { Places } from "../../core/places.ts";
import type { SessionLog, SessionStore } from "../../core/ports/sessions.ts";
import { OWNER_ONLY_FOLDER, removeTree } from "../../os/file_writes.ts";
import { closeLocked, createLocked, listFiles, newestFirst, removeUnlessInUse, workspaceKey } from "../files.ts";
import { SESSION_EXTENSION, SESSION_VERSION, sessionPath } from "./format.ts";
import { sessionLog } from "./log.ts";

const KEPT_SESSIONS = 100;
/** Pruning starts this many files above the limit, so that only one run in twenty has to stat every file. */
const SLACK = 20;
const ABANDONED_AFTER_MS = 90 * 24 * 60 * 60 * 1000;
const SAMPLED_WORKSPACES = 8;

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
    async delete(selector) {
      const id = (await catalog()).delete(selector);
      if (id && places.agentaoHome) removeTree(baseFolder(places.agentaoHome, id));
      return id !== undefined;
    },
  };
}

/** Bounds the store after a session was added to `folder`. Each call does a small amount of work. */
function pruneSessions(folder: string): void {
  const paths = listFiles(folder, SESSION_EXTENSION);
  if (paths.length > KEPT_SESSIONS + SLACK) {
    for (const file of newestFirst(paths).slice(KEPT_SESSIONS)) removeUnlessInUse(file);
  } else if (paths.length === 1) {
    pruneAbandonedWorkspaces(dirname(folder));
  }
}

/**
 * A runner may use a new workspace for every job. So the first session of a workspace checks a few others at random,
 * which keeps the share of abandoned ones small without any run visiting them all.
 */
function pruneAbandonedWorkspaces(root: string): void {
  const names = [...Deno.readDirSync(root)].filter((entry) => entry.isDirectory).map((entry) => entry.name);
  for (let looks = 0; looks < SAMPLED_WORKSPACES && names.length > 0; looks++) {
    const folder = join(root, ...names.splice(Math.floor(Math.random() * names.length), 1));
    if (!isOld(Deno.statSync(folder).mtime)) continue;
    const files = newestFirst(listFiles(folder, SESSION_EXTENSION));
    if (files.every(({ modified }) => isOld(modified)) && files.every(removeUnlessInUse)) {
      Deno.removeSync(folder);
    }
  }
}

function isOld(time: Date | null): boolean {
  return time !== null && Date.now() - time.getTime() > ABANDONED_AFTER_MS;
}

/** Where a session keeps the files that its changes count from. */
export function baseFolder(agentaoHome: string, sessionId: string): string {
  return join(agentaoHome, "sessions", "bases", encodeURIComponent(sessionId).replaceAll(".", "%2E"));
}
