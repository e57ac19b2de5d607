// Cleans up after a run that was killed, from its record.
import { basename } from "node:path";
import type { Environment } from "../../base/json.ts";
import { messageOf } from "../../core/errors.ts";
import type { Places } from "../../core/places.ts";
import * as z from "../../libs/zod.ts";
import { removeTree } from "../../os/file_writes.ts";
import { tryLstat, unlessMissing } from "../../os/files.ts";
import { findCheckout } from "../../os/git/checkout.ts";
import { globalConfigPaths } from "../../os/git/config_file.ts";
import { ControlFiles } from "../cell/control_files.ts";
import type { SavedEntry } from "../cell/saved_tree.ts";
import { controlFileNotes } from "../report/command_notes.ts";
import { HEARTBEAT_MS, RECORD_VERSION } from "./run_record.ts";

/** How long after its last heartbeat a run's commands may still have been running. */
const LAST_CHANGE_MS = 3 * HEARTBEAT_MS;

const savedEntry: z.ZodMiniType<SavedEntry> = z.lazy(() =>
  z.union([
    z.pipe(z.null(), z.transform(() => undefined)),
    z.object({ kind: z.literal("file"), mode: z.int(), bytes }),
    z.object({ kind: z.literal("symlink"), target: z.string() }),
    z.object({ kind: z.literal("directory"), mode: z.int(), children }),
    z.object({ kind: z.literal("opaque"), stamp: z.string() }),
  ])
);
const bytes = z.pipe(z.string(), z.transform((text) => Uint8Array.fromBase64(text)));
const namedEntries = z.array(z.tuple([z.string(), savedEntry]));

const children = z.pipe(namedEntries, z.transform((entries) => new Map(entries)));

const recordSchema = z.object({
  workspace: z.string(),
  privateFolder: z.string(),
  guards: z.array(z.object({
    markers: z.array(z.string()),
    gitFolders: z.array(z.string()),
    saved: namedEntries,
    gitInodes: z.array(z.tuple([z.string(), z.nullable(z.number())])),
  })),
});

/** Removes the run's temp folder. Its control files, and so its record, wait for a run in the same workspace. */
export async function recoverRun(
  stem: string,
  lastAliveMs: number,
  places: Places,
  environment: Environment,
): Promise<string[]> {
  const removeRecord = () => [".json", ".lock"].forEach((ending) => removeTree(stem + ending));
  try {
    // The run may have just ended in the ordinary way.
    const written = JSON.parse(unlessMissing(() => Deno.readTextFileSync(`${stem}.json`)) ?? "{}");
    if (written.version !== RECORD_VERSION) return [];
    const { workspace, privateFolder, guards } = recordSchema.parse(written);
    if (basename(privateFolder) === basename(stem)) removeTree(privateFolder);
    if (workspace !== places.workingDirectory) {
      if (guards.length === 0 || !tryLstat(workspace)) removeRecord();
      return [];
    }
    const checkout = findCheckout(workspace);
    const guarded = {
      workspace,
      checkout,
      home: places.home,
      globalGitConfigs: globalConfigPaths(places.home, environment),
      writable: [workspace, ...checkout?.gitFolders ?? []],
    };
    const changes = [];
    for (const state of guards) {
      changes.push(...await ControlFiles.recover(guarded, state, lastAliveMs + LAST_CHANGE_MS));
    }
    removeRecord();
    if (guards.length === 0) return [];
    return [
      "An earlier run in this workspace was killed, and has now been cleaned up.",
      ...controlFileNotes(changes, workspace),
    ];
  } catch (error) {
    removeRecord();
    return [
      `An earlier run was killed, and could not be cleaned up: ${messageOf(error)}. Check its git hooks and settings.`,
    ];
  }
}
