import { dirname, join } from "node:path";
import { listFiles, newestFirst, removeUnlessInUse } from "../files.ts";
import { SESSION_EXTENSION } from "./format.ts";

const KEPT_SESSIONS = 100;
/** Pruning starts this many files above the limit, so that only one run in twenty has to stat every file. */
const SLACK = 20;
const ABANDONED_AFTER_MS = 90 * 24 * 60 * 60 * 1000;
const SAMPLED_WORKSPACES = 8;

/** Bounds the store after a session was added to `folder`. Each call does a small amount of work. */
export function pruneSessions(folder: string): void {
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
