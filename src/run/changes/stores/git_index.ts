import { Buffer } from "node:buffer";
import { join, relative, sep } from "node:path";
import { tryLstat, unlessFailing, unlessMissing } from "../../../os/files.ts";
import { findGitFolder } from "../../../os/git/checkout.ts";
import { fileStamp } from "../../../os/stamps.ts";
import { decodeName, isUndecodable } from "../../../os/undecodable_names.ts";
import { HUGE_FILE_BYTES, TOO_LARGE, UNREADABLE } from "../snapshot.ts";
import { type Git, inPairs, joinFields, type Repository, splitFields } from "./git.ts";
import type { FileVersion, StoreOptions } from "./tree_store.ts";

/** What a look at the working tree found. */
export type Staging = {
  /** The files that were written since the last look. */
  rewritten: string[];
  hasChangedIndex: boolean;
  /** The files and folders that git cannot take in, which are known by their stamps. */
  unread: Map<string, FileVersion>;
};

/** A line of `ls-files -v -s` for a file that git has been told not to look at, or for a submodule. */
const SPECIAL_ENTRY = /\0(?:([a-zS]) (?!160000)|. 160000 )[^\t]*\t([^\0]*)(?=\0)/g;

/** Keeps our own copy of git's index in step with the working tree. Only files whose stamps have changed are read. */
export class GitIndex {
  /** The submodules' folders. Our index holds their files as plain ones, so that an edit there is seen. */
  submodules: string[] = [];
  readonly #git: Git;
  readonly #repository: Repository;
  readonly #options: StoreOptions;
  readonly #usersIndex: string;
  #usersIndexStamp: string | undefined;

  constructor(git: Git, repository: Repository, options: StoreOptions) {
    this.#git = git;
    this.#repository = repository;
    this.#options = options;
    this.#usersIndex = join(repository.gitFolder, "index");
  }

  /** Starts from the user's index, without the marks that would keep git from seeing a write. */
  async copyUsersIndex(signal?: AbortSignal): Promise<void> {
    this.#usersIndexStamp = this.#stampUsersIndex();
    copyIndex(this.#usersIndex, this.#git.index);
    const marked: string[] = [];
    let rest = "\0";
    const onStdout = (chunk: Uint8Array) => {
      const text = rest + Buffer.from(chunk).toString("latin1");
      rest = text.slice(text.lastIndexOf("\0"));
      for (const [, mark, name] of text.matchAll(SPECIAL_ENTRY)) {
        const path = decodeName(Buffer.from(name!, "latin1"));
        if (!mark) this.submodules.push(path);
        // A sparse checkout marks the files that it has left out, and those have not been deleted.
        else if (mark.toUpperCase() !== "S" || tryLstat(this.#at(path))) marked.push(path);
      }
    };
    await this.#git.run(["ls-files", "-z", "-v", "-s"], { onStdout, signal });
    await this.#update(["--force-remove"], this.submodules, signal);
    for (const flag of ["--no-assume-unchanged", "--no-skip-worktree"]) await this.#update([flag], marked, signal);
  }

  /** `known` are paths to look at although git may ignore them. `since` is the commit that the run began on. */
  async stage(known: Iterable<string>, since: string | undefined, signal?: AbortSignal): Promise<Staging> {
    const { isLeftOut, keepsContents } = this.#options;
    const [tracked, others, asked] = await Promise.all([
      this.#git.fields(["diff-files", "-z", "--name-status", "--no-renames", "--relative"], { signal }).then(inPairs),
      this.#git.run(["ls-files", "-z", "--others", "--exclude-standard"], { signal }),
      this.#changesToUsersIndex(since, signal),
    ]);
    const removed = new Set([
      ...tracked.filter(([status]) => status === "D").map(([, path]) => path),
      ...asked.untracked,
    ]);
    const candidates = new Set([...tracked.map(([, path]) => path), ...known, ...asked.added]).difference(removed);
    for (const path of splitFields(others.stdout)) {
      for (const file of await this.#filesAt(path, signal)) candidates.add(file);
    }

    const unread = new Map(this.#closedFolders(others.stderr));
    const rewritten: string[] = [];
    for (const path of candidates) {
      if (isLeftOut(path) || path.endsWith("/")) continue;
      const state = isUndecodable(path) ? "readable" : examine(this.#at(path));
      if (state === "readable") rewritten.push(path);
      else removed.add(path);
      if (typeof state === "object") unread.set(path, state);
    }
    // No patch can carry a submodule's files, so their contents are never needed.
    const { kept = [], hashed = [] } = Object.groupBy(
      rewritten,
      (path) => keepsContents && !this.submoduleOf(path) ? "kept" : "hashed",
    );
    await this.#update(["--force-remove"], [...removed].filter((path) => !isLeftOut(path)), signal);
    await this.#update(["--add", "--remove", "--replace"], kept, signal);
    await this.#update(["--add", "--remove", "--replace", "--info-only"], hashed, signal);
    return { rewritten: kept, unread, hasChangedIndex: removed.size + rewritten.length > 0 };
  }

  submoduleOf(path: string): string | undefined {
    return this.submodules.find((folder) => path.startsWith(`${folder}/`));
  }

  /** Git names a repository inside another by its folder. That stands for the files which its own git would list. */
  async #filesAt(path: string, signal?: AbortSignal): Promise<string[]> {
    const top = this.#at(path);
    const gitFolder = path.endsWith("/") && !this.#options.isLeftOut(path.slice(0, -1)) &&
      findGitFolder(join(top, ".git"));
    if (!gitFolder) return [path];
    const env = { GIT_DIR: gitFolder, GIT_WORK_TREE: top, GIT_INDEX_FILE: join(gitFolder, "index") };
    const names = await this.#git.fields(["ls-files", "-z", "-co", "--exclude-standard"], { cwd: top, env, signal });
    const files: string[] = [];
    for (const name of names) {
      const isSubmodule = !name.endsWith("/") && tryLstat(join(top, name))?.isDirectory;
      for (const file of await this.#filesAt(path + name + (isSubmodule ? "/" : ""), signal)) files.push(file);
    }
    return files;
  }

  /** `git add -f` tracks an ignored file, and `git rm --cached` stops tracking one. Both are part of the work. */
  async #changesToUsersIndex(since: string | undefined, signal?: AbortSignal) {
    const stamp = this.#stampUsersIndex();
    if (stamp === this.#usersIndexStamp || stamp === undefined) return { added: [], untracked: [] };
    this.#usersIndexStamp = stamp;
    const call = { env: { GIT_INDEX_FILE: this.#usersIndex }, signal };
    if (!since) return { added: await this.#git.fields(["ls-files", "-z"], call), untracked: [] };
    const args = ["diff-index", "-z", "--cached", "--name-status", "--no-renames", "--relative", since];
    const changes = inPairs(await this.#git.fields(args, call));
    const withStatus = (wanted: string) => changes.filter(([status]) => status === wanted).map(([, path]) => path);
    const dropped = withStatus("D").filter((path) =>
      unlessFailing(() => Deno.realPathSync(this.#at(path))) === this.#at(path)
    );
    const untracked = dropped.length === 0 ? [] : await this.#git.fields(
      ["check-ignore", "-z", "--stdin", "--no-index"],
      { input: joinFields(dropped), mayAnswerNo: true, signal },
    );
    return { added: withStatus("A"), untracked };
  }

  /** Nothing is known of what is in a folder that cannot be listed, so the folder stands for it. */
  *#closedFolders(stderr: string): Generator<[string, FileVersion]> {
    for (const [, name] of stderr.matchAll(/could not open directory '(.*)\/': /g)) {
      const folder = join(this.#repository.top, name!);
      const info = tryLstat(folder);
      const path = `${relative(this.#options.root, folder).replaceAll(sep, "/")}/`;
      yield [path, { mode: "100644", stamp: info && fileStamp(info), obstacle: UNREADABLE }];
    }
  }

  async #update(flags: readonly string[], paths: readonly string[], signal?: AbortSignal): Promise<void> {
    if (paths.length === 0) return;
    // An aborted call may have left its lock behind.
    unlessMissing(() => Deno.removeSync(`${this.#git.index}.lock`));
    await this.#git.run(["update-index", ...flags, "-z", "--stdin"], { input: joinFields(paths), signal });
  }

  #stampUsersIndex(): string | undefined {
    const info = tryLstat(this.#usersIndex);
    return info && `${fileStamp(info)} ${info.mtime?.getTime()}`;
  }

  #at(path: string): string {
    return join(this.#options.root, path);
  }
}

/** The copy keeps the time, by which git knows the files that were written too lately for their stamps to be trusted. */
export function copyIndex(from: string, to: string): void {
  const info = tryLstat(from);
  if (!info?.isFile) return;
  // A kill must not leave half an index to a resumed run.
  const draft = `${to}.draft`;
  Deno.copyFileSync(from, draft);
  if (info.mtime) Deno.utimeSync(draft, info.mtime, info.mtime);
  Deno.renameSync(draft, to);
}

/** One file that git could not read would make it give up on all the others. */
function examine(path: string): "readable" | "gone" | FileVersion {
  let info: Deno.FileInfo | undefined;
  try {
    info = unlessMissing(() => Deno.lstatSync(path));
    if (!info?.isFile) return info?.isSymlink ? "readable" : "gone";
    if (info.size > HUGE_FILE_BYTES) return { mode: "100644", stamp: fileStamp(info), obstacle: TOO_LARGE };
    Deno.openSync(path).close();
    return "readable";
  } catch {
    return { mode: "100644", stamp: info && fileStamp(info), obstacle: UNREADABLE };
  }
}
