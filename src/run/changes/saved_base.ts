// What a session keeps of its base, so that the patch of a resumed run covers the whole session.
import { join } from "node:path";
import type { Agentao } from "../../host/agentao.ts";
import { removeTree } from "../../os/file_writes.ts";
import { tryReadDir } from "../../os/files.ts";
import { newerFormatError, newestFirst } from "../../records/files.ts";
import { baseFolder } from "../../records/sessions/file_store.ts";
import { Checkpoint } from "./checkpoint.ts";
import type { LedgerEntry } from "./ledger.ts";
import type { SavedStore } from "./stores/open_store.ts";

export const BASE_VERSION = 1;

/** What is known of a session's base beside its files. */
export type BaseFacts = {
  commit?: string;
  /** How the checks ended, if they ran before the model did. */
  before?: "failed" | "passed";
  /** When the model's first write became possible. */
  workBeganMs?: number;
  /** The ignored files and folders that setup created. */
  setupRoots?: string[];
  /** Setup made something from the project's own files, as a build does. */
  setupBuilds?: boolean;
};

export type SavedBase = BaseFacts & {
  version: number;
  store: SavedStore;
  entries: [string, LedgerEntry][];
  rewritten?: string[];
  /** The store is a walk's, and git takes over when more than a list of the changes is needed. */
  isGitDeferred?: boolean;
  /** Whatever differs from the saved store is setup's doing, not the model's. */
  isInSetup: boolean;
};

const KEPT_BASES = 50;
const KEPT_FOR_MS = 90 * 24 * 60 * 60 * 1000;

/** The session's own folder, beside the sessions, where no tool can reach. Undefined for a run that keeps no state. */
export function sessionCheckpoint(
  { surroundings: { agentaoHome }, storage, sessionId }: Agentao,
): Checkpoint | undefined {
  return agentaoHome && storage.runs ? new Checkpoint(baseFolder(agentaoHome, sessionId)) : undefined;
}

export function loadBase(checkpoint: Checkpoint): SavedBase | undefined {
  const saved = checkpoint.load<SavedBase>("base");
  if (saved && saved.version > BASE_VERSION) throw newerFormatError(checkpoint.folder, saved.version, BASE_VERSION);
  return saved;
}

/** A base can hold a copy of every file that git does not have, so fewer are kept than sessions. */
export function pruneBases({ folder }: Checkpoint): void {
  const parent = join(folder, "..");
  const bases = newestFirst(tryReadDir(parent).map(({ name }) => join(parent, name)));
  for (const [index, { path, modified }] of bases.entries()) {
    const ageMs = Date.now() - modified.getTime();
    if (ageMs > KEPT_FOR_MS || (index >= KEPT_BASES && ageMs > MAY_BE_RUNNING_MS)) removeTree(path);
  }
}

const MAY_BE_RUNNING_MS = 24 * 60 * 60 * 1000;
