import { basename, join } from "node:path";
import { OWNER_ONLY_FOLDER } from "../../os/file_writes.ts";
import { existingProjectFolder } from "../../os/project_folder.ts";
import { filesIn, newestFirst, removeUnlessInUse } from "../files.ts";
import { select } from "../select.ts";
import { REPLAY_ENDING } from "./format.ts";

export const DEFAULT_MAX_INSTANCES = 20;

/** A recording in a workspace's folder of replays. */
export type ReplayFile = { path: string; modified: Date; sessionId: string; instanceId: string };

/** A workspace's recordings, newest first. A file with another kind of name is the user's, and none of ours. */
export function replayFiles(workingDirectory: string): ReplayFile[] {
  const folder = existingProjectFolder(workingDirectory, "replays");
  return newestFirst(folder ? filesIn(folder, REPLAY_ENDING) : []).flatMap((file) => {
    const [, sessionId, instanceId] = /^([^.]+)\.([0-9a-f]{12})$/.exec(basename(file.path, REPLAY_ENDING)) ?? [];
    return sessionId && instanceId ? [{ ...file, sessionId, instanceId }] : [];
  });
}

/** The recording named by both ids, by their short form, by either alone, or by the start of one of those. */
export function findReplay(workingDirectory: string, selector: string): ReplayFile | undefined {
  return select(replayFiles(workingDirectory), selector, ({ sessionId, instanceId }) => [
    `${sessionId}.${instanceId}`,
    `${sessionId.slice(0, 8)}.${instanceId.slice(0, 6)}`,
    sessionId,
    instanceId,
  ]);
}

/** Makes the folder one level at a time, so that nothing is created behind a symlink. */
export function makeReplayFolder(workingDirectory: string): string {
  let folder = workingDirectory;
  for (const name of [".agentao", "replays"]) {
    folder = join(folder, name);
    try {
      Deno.mkdirSync(folder, { mode: OWNER_ONLY_FOLDER });
    } catch (error) {
      if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
      if (!Deno.lstatSync(folder).isDirectory) throw new Error(`${folder} is a symlink or a file, not a folder`);
    }
  }
  return folder;
}

/** Removes the oldest recordings beyond the limit, but none that is still being written. */
export function pruneReplays(workingDirectory: string, maxInstances = DEFAULT_MAX_INSTANCES): void {
  try {
    const kept = maxInstances >= 1 ? maxInstances : DEFAULT_MAX_INSTANCES;
    for (const file of replayFiles(workingDirectory).slice(kept)) removeUnlessInUse(file);
  } catch {
    // An old file that will not go is no reason to fail a recording.
  }
}
