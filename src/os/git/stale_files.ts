// Compares the working tree with the stamps in git's index. Git itself compares whole seconds, and so reads every file
// that was written in the same second as the index. In a fresh checkout that can be all of them, on every look.
import { join } from "node:path";
import { Yielder } from "../../base/yielder.ts";
import { isAbsent, tryLstat, tryReadText } from "../files.ts";
import { type EntryStatus, openFolderReader } from "../folder_reader.ts";
import { isCoarse, isSettled } from "../stamps.ts";
import { isUndecodable } from "../undecodable_names.ts";
import { IndexFile } from "./index_file.ts";

/** An index, and the time at which git had looked at its files. */
export type DatedIndex = { index: IndexFile; writtenMs: number };

/** A tracked file that may differ from its entry. `unknown` is for one that cannot be examined. */
export type StaleFile = { path: string; entry: number; status: EntryStatus | "gone" | "unknown" };

export type Comparison = {
  /** The folder to look at. Paths in the result start here. */
  root: string;
  /** Its path from the top of the checkout: empty, or with a slash at the end. */
  prefix: string;
  /** Is told of each real folder that leads to a tracked file, outer ones first. Its path is empty or ends in a slash. */
  onFolder?(folder: string, status: EntryStatus): void;
  signal?: AbortSignal;
};

/** Undefined if there is no such file. */
export function readIndex(path: string, commonFolder: string): DatedIndex | undefined {
  const info = tryLstat(path);
  if (!info?.isFile) return undefined;
  const index = new IndexFile(Deno.readFileSync(path), tryReadText(join(commonFolder, "config")) ?? "");
  return { index, writtenMs: info.mtime?.getTime() ?? 0 };
}

/** Copies an index with the time that `readIndex` is to find. */
export function copyIndex(from: string, to: string, writtenMs: number): void {
  // A kill must not leave half an index to a resumed run.
  const draft = `${to}.draft`;
  Deno.copyFileSync(from, draft);
  Deno.utimeSync(draft, new Date(writtenMs), new Date(writtenMs));
  Deno.renameSync(draft, to);
}

/** The tracked files that the index does not vouch for. What a sparse checkout leaves out is not among them. */
export async function findStaleFiles(
  { index, writtenMs }: DatedIndex,
  { root, prefix, onFolder, signal }: Comparison,
): Promise<StaleFile[]> {
  using reader = openFolderReader();
  const pace = new Yielder(signal);
  const stale: StaleFile[] = [];
  const folders = new Map<string, StaleFile["status"]>();
  // An index from the future vouches for no more than one that is written now.
  const vouchedBeforeMs = Math.min(writtenMs, Date.now());

  const examine = (place: string, name: string) => reader.status(place, name) ?? whyNotFound(place, name);

  /** Git sees no file behind a symlink, so each folder on the way has to be a real one. */
  function examineFolder(folder: string): StaleFile["status"] {
    let status = folders.get(folder);
    if (status) return status;
    const parent = parentOf(folder);
    const name = folder.slice(parent.length, -1);
    if (folder === "") status = examine(`${root}/`, ".");
    else if (["", ".", ".."].includes(name)) status = "gone";
    else if (typeof (status = examineFolder(parent)) === "object") status = examine("", `${root}/${parent}${name}`);
    if (typeof status === "object" && status.kind !== "folder") status = "gone";
    if (typeof status === "object") onFolder?.(folder, status);
    folders.set(folder, status);
    return status;
  }

  /** A write in the same tick of the clock as the one that git saw would have left the stamp as it is. */
  function isVouchedFor(entry: number, status: EntryStatus): boolean {
    const { changedMs } = status;
    // A skipped file that is there counts as stale, or its removal would pass for a sparse checkout's.
    return index.hasStamp(entry, status) && !index.isSkipped(entry) &&
      (isCoarse(changedMs) ? isSettled(changedMs, vouchedBeforeMs) : changedMs < vouchedBeforeMs);
  }

  for (const [fromTop, { names, entries }] of index.folders) {
    if (!fromTop.startsWith(prefix)) continue;
    const folder = fromTop.slice(prefix.length);
    const place = `${root}/${folder}`;
    const folderStatus = examineFolder(folder);
    for (let n = 0; n < names.length; n++) {
      const entry = entries[n]!;
      const status = typeof folderStatus === "object" ? examine(place, names[n]!) : folderStatus;
      if (typeof status === "object" ? isVouchedFor(entry, status) : index.isSkipped(entry)) continue;
      stale.push({ path: folder + names[n], entry, status });
    }
    if (pace.isPauseDue) await pace.pause();
  }
  return stale;
}

/** The folder above this one. Both are empty or end in a slash. */
export function parentOf(folder: string): string {
  return folder.slice(0, folder.lastIndexOf("/", folder.length - 2) + 1);
}

function whyNotFound(place: string, name: string): "gone" | "unknown" {
  if (isUndecodable(place + name)) return "unknown";
  try {
    Deno.lstatSync(place + name);
    return "unknown";
  } catch (error) {
    return isAbsent(error) ? "gone" : "unknown";
  }
}
