import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { Yielder } from "../../../base/yielder.ts";
import { isEnvFile } from "../../../policy/protected_paths.ts";
import { type Contents, contentsOfBytes, readWhole } from "../contents.ts";
import { LARGE_FILE_BYTES } from "../snapshot.ts";
import type { Spool } from "../spool.ts";
import type { Difference, FileVersion, TreeStore } from "../stores/tree_store.ts";
import { binaryDiff, fileHeader, textDiff } from "./git_patch.ts";

export type Patch = {
  contents: Contents;
  sha256: string;
  /** Added and removed lines. A binary file has none. */
  changedLines: number;
  /** The changes that it could not carry, each with the reason. */
  omissions: { path: string; reason: string }[];
};

export type PatchSources = {
  store: TreeStore;
  /** Takes the patch's bytes. */
  spool: Spool;
  /** The workspace's path from the top of the checkout, where git reads a patch's paths from. Empty or ends in `/`. */
  prefix: string;
  /** The base's commit, if it has one. */
  commit: string | undefined;
  findSecrets(text: string): string[];
  signal?: AbortSignal;
};

type Side = FileVersion & { contents: Contents | undefined };

/** A secret that lies across two pieces of a file is found, up to this length. */
const SECRET_OVERLAP_BYTES = 16 * 1024;
const UTF8 = new TextDecoder();
const LFS_POINTER = "version https://git-lfs.github.com/spec/";

/** Makes the patch for `git apply`. Memory follows the largest text file, however large the binary ones are. */
export async function buildPatch(work: readonly Difference[], sources: PatchSources): Promise<Patch> {
  const { store, spool, prefix, signal } = sources;
  const contents = await store.read(work.flatMap(({ before, after }) => [before, after]), signal);
  const yielder = new Yielder(signal);
  const hash = createHash("sha256");
  const start = spool.size;
  const omissions: Patch["omissions"] = [];
  let changedLines = 0;

  async function write(piece: Uint8Array): Promise<void> {
    hash.update(piece);
    spool.keep(piece);
    if (yielder.isPauseDue) await yielder.pause();
  }

  for (const [index, { path, ...versions }] of work.entries()) {
    const before = versions.before && { ...versions.before, contents: contents[2 * index] };
    const after = versions.after && { ...versions.after, contents: contents[2 * index + 1] };
    // Git cannot turn a file into a symlink in one step.
    const changesKind = before && after && (before.mode === "120000") !== (after.mode === "120000");
    const obstacle = findObstacle(before, after);
    const parts = obstacle
      ? []
      : changesKind
      ? [partOf(prefix + path, before, undefined), partOf(prefix + path, undefined, after)]
      : [partOf(prefix + path, before, after)];
    const reason = obstacle ?? await findLeak(path, parts, before, sources, yielder);
    if (reason) omissions.push({ path, reason });
    for (const part of reason ? [] : parts) {
      changedLines += part.changedLines;
      await write(part.text);
      if (part.binary) { for await (const piece of binaryDiff(part.binary)) await write(piece); }
    }
  }
  return { contents: spool.contents(start, spool.size - start), sha256: hash.digest("hex"), changedLines, omissions };
}

/** One file's header with its changed lines, or with the new contents that are to follow as a binary diff. */
type Part = { text: Buffer; binary?: Contents; changedLines: number };

function partOf(name: string, before: Side | undefined, after: Side | undefined): Part {
  const header = Buffer.from(fileHeader(name, before, after));
  if (before?.id === after?.id) return { text: header, changedLines: 0 };
  const [old, fresh] = [before, after].map((side) =>
    side?.contents && side.contents.size <= LARGE_FILE_BYTES ? readWhole(side.contents) : undefined
  );
  const isText = (side: Side | undefined, bytes: Buffer | undefined) => !side || bytes?.includes(0) === false;
  if (!isText(before, old) || !isText(after, fresh)) {
    return { text: header, binary: after?.contents ?? contentsOfBytes(new Uint8Array()), changedLines: 0 };
  }
  const { bytes, changedLines } = textDiff(name, old, fresh);
  return { text: Buffer.concat([header, bytes]), changedLines };
}

function findObstacle(before: Side | undefined, after: Side | undefined): string | undefined {
  const obstacle = after?.obstacle ?? before?.obstacle;
  if (obstacle || !after || before?.id === after.id) return obstacle;
  if (!after.contents) return "its contents were not kept";
  const isPointer = after.contents.size < 1024 && readWhole(after.contents).indexOf(LFS_POINTER) === 0;
  return isPointer ? "Git LFS stores it, and a patch would carry only the pointer" : undefined;
}

/** Masking would make the patch wrong, and a patch is passed on to people and machines that must not get a secret. */
async function findLeak(
  path: string,
  parts: readonly Part[],
  before: Side | undefined,
  sources: PatchSources,
  yielder: Yielder,
): Promise<string | undefined> {
  const { store, commit, findSecrets } = sources;
  const secrets = new Set(findSecrets(path));
  for (const { text, binary } of parts) {
    let tail = Buffer.alloc(0);
    for (const pieces of [[text], binary?.pieces() ?? []]) {
      for (const piece of pieces) {
        const bytes = Buffer.concat([tail, piece]);
        for (const secret of findSecrets(UTF8.decode(bytes))) secrets.add(secret);
        tail = bytes.subarray(-SECRET_OVERLAP_BYTES);
        if (yielder.isPauseDue) await yielder.pause();
      }
    }
  }
  // Whoever can apply the patch has the base, so text that the base already holds is no secret from them.
  const secretLines = secrets.values().flatMap((secret) => secret.split("\n")).filter((line) => line !== "");
  for (const secret of secretLines) {
    const isInBase = commit
      ? await store.commitHolds(commit, secret)
      : !isEnvFile(path) && before?.contents && before.contents.size <= LARGE_FILE_BYTES &&
        readWhole(before.contents).includes(secret);
    if (!isInBase) return "its diff holds a secret";
  }
}
