// Copies whole workspaces.
import { join, sep } from "node:path";
import { withForwardSlashes } from "../../../base/paths.ts";
import { Yielder } from "../../../base/yielder.ts";
import { isAbsent, tryLstat } from "../../../os/files.ts";
import { openFolderReader } from "../../../os/folder_reader.ts";
import { findCheckout, findGitFolder } from "../../../os/git/checkout.ts";
import { removeGitSettings } from "../../../os/git/config_file.ts";
import { isUndecodable } from "../../../os/undecodable_names.ts";
import type { Relocation } from "./relocation.ts";

export type CopyOptions = {
  /** Real paths. */
  leaveOut: ReadonlySet<string>;
  /** Rewrites the links and installed files that name the source. */
  relocation?: Relocation;
  signal: AbortSignal;
  warn(message: string): void;
};

/**
 * Objects are shared through `alternates`. The others belong to other working trees, which get git folders of their
 * own.
 */
const UNCOPIED_GIT_NAMES = ["objects", "worktrees", "modules", "commondir", "gitdir", "locked", "index.lock"];

/** What the common git folder holds for its own working tree, and not for a linked one. */
const MAIN_TREE_STATE = /^([A-Z_]+|index|config\.worktree|rebase-(merge|apply)|sequencer)$/;

/**
 * Copies a folder as it stands, with modes and times, since build tools go by them. Symlinks stay links. Where the file
 * system can, the runtime's copy shares blocks with the original. Gives the folders of git objects that the copy borrows.
 */
export async function copyTree(source: string, target: string, options: CopyOptions): Promise<string[]> {
  const { leaveOut, relocation, signal, warn } = options;
  const borrowed: string[] = [];
  const files: string[] = [];
  using reader = openFolderReader();
  const yielder = new Yielder(signal);

  async function copyFolder(from: string, to: string, takes = (_name: string) => true): Promise<void> {
    const entries = [...Deno.readDirSync(from)];
    Deno.mkdirSync(to, { recursive: true });
    for (const { name } of reader.list(from + sep) ?? []) {
      if (isUndecodable(name)) warn(`The task's copy lacks ${join(from, name)}: its name is not UTF-8`);
    }
    for (const { name } of entries) {
      const path = join(from, name);
      if (!takes(name) || leaveOut.has(path)) continue;
      try {
        if (name !== ".git" || !await copyRepository(from, join(to, name))) await copyEntry(path, join(to, name));
      } catch (error) {
        if (error instanceof Deno.errors.PermissionDenied) warn(`The task's copy lacks ${path}: permission denied`);
        else if (!isAbsent(error)) throw error;
      }
      if (yielder.isPauseDue) await yielder.pause();
    }
  }

  async function copyEntry(from: string, to: string): Promise<void> {
    const { isSymlink, isDirectory, isFile, atime, mtime } = Deno.lstatSync(from);
    if (isSymlink) {
      const destination = Deno.readLinkSync(from);
      return Deno.symlinkSync(relocation?.text(destination) ?? destination, to);
    }
    if (isDirectory) await copyFolder(from, to);
    else if (isFile) Deno.copyFileSync(from, to);
    else return;
    if (mtime) Deno.utimeSync(to, atime ?? mtime, mtime);
    if (isFile) files.push(to);
  }

  /**
   * Gives a checkout, a linked worktree or a submodule a git folder of its own, which shares only the existing objects.
   */
  async function copyRepository(top: string, to: string): Promise<boolean> {
    const checkout = findCheckout(top);
    const common = checkout?.top === top ? checkout.gitFolders[0] : undefined;
    if (!common) return false;
    const own = findGitFolder(join(top, ".git"))!;
    const takes = (name: string) => !UNCOPIED_GIT_NAMES.includes(name);
    if (own !== common) await copyFolder(common, to, (name) => takes(name) && !MAIN_TREE_STATE.test(name));
    await copyFolder(own, to, takes);
    Deno.mkdirSync(join(to, "objects", "info"), { recursive: true });
    Deno.writeTextFileSync(
      join(to, "objects", "info", "alternates"),
      `${withForwardSlashes(join(common, "objects"))}\n`,
    );
    borrowed.push(join(common, "objects"));
    for (const config of [join(to, "config"), join(to, "config.worktree")]) {
      // These would send git back to the original, or leave it without a working tree.
      if (!tryLstat(config)?.isFile) continue;
      Deno.writeTextFileSync(
        config,
        removeGitSettings(Deno.readTextFileSync(config), ["core.worktree", "core.bare"]),
      );
    }
    return true;
  }

  await copyFolder(source, target);
  // This comes last, because a virtual environment is known by a file that may be copied after its scripts.
  for (const path of files) relocation?.file(path);
  return borrowed;
}

/** Makes a folder an empty repository, so that git and the sandbox do not take it for part of one around it. */
export function initEmptyRepository(folder: string): void {
  for (const name of ["objects", "refs"]) Deno.mkdirSync(join(folder, ".git", name), { recursive: true });
  Deno.writeTextFileSync(join(folder, ".git", "HEAD"), "ref: refs/heads/main\n");
}
