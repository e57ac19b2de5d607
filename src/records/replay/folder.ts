import { basename } from "node:path";
import { tryLstat } from "../../os/files.ts";
import { existingProjectFolder, makeProjectFolder, projectPath } from "../../os/project_folder.ts";
import { listFiles, newestFirst, removeUnlessInUse } from "../files.ts";
import { select } from "../select.ts";
import { REPLAY_EXTENSION } from "./format.ts";

export const DEFAULT_MAX_INSTANCES = 20;

/** A file in a workspace's `.agentao/replays`. */
export type ReplayFile = { path: string; modified: Date; sessionId: string; instanceId: string };

/**
 * A workspace's replays, newest first. A file that is not named `SESSION.INSTANCE.jsonl` is the user's, and is left
 * out.
 */
export function replayFiles(workingDirectory: string): ReplayFile[] {
  const folder = existingProjectFolder(workingDirectory, "replays");
  return newestFirst(folder ? listFiles(folder, REPLAY_EXTENSION) : []).flatMap((file) => {
    const [, sessionId, instanceId] = /^([^.]+)\.([0-9a-f]{12})$/.exec(basename(file.path, REPLAY_EXTENSION)) ?? [];
    return sessionId && instanceId ? [{ ...file, sessionId, instanceId }] : [];
  });
}

/** Finds a replay by `SESSION.INSTANCE`, by the short form of that, by either id, or by a prefix of any of these. */
export function findReplay(workingDirectory: string, selector: string): ReplayFile | undefined {
  return select(replayFiles(workingDirectory), selector, ({ sessionId, instanceId }) => [
    `${sessionId}.${instanceId}`,
    `${sessionId.slice(0, 8)}.${instanceId.slice(0, 6)}`,
    sessionId,
    instanceId,
  ]);
}

export function makeReplayFolder(workingDirectory: string): string {
  const paths = [projectPath(workingDirectory), projectPath(workingDirectory, "replays")];
  const obstacle = paths.find((path) => tryLstat(path)?.isDirectory === false);
  if (obstacle) throw new Error(`${obstacle} is a symlink or a file, not a folder`);
  return makeProjectFolder(workingDirectory, "replays");
}

/** Removes the oldest replays beyond the limit, but none that is still being written. */
export function pruneReplays(workingDirectory: string, maxInstances = DEFAULT_MAX_INSTANCES): void {
  try {
    const kept = maxInstances >= 1 ? maxInstances : DEFAULT_MAX_INSTANCES;
    for (const file of replayFiles(workingDirectory).slice(kept)) removeUnlessInUse(file);
  } catch {
    // Failing to remove an old replay must not fail the new one.
  }
}
