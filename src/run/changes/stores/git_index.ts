import { join } from "node:path";
import { parentsOf, relativePath } from "../../../base/paths.ts";
import { tryLstat, unlessFailing, unlessMissing } from "../../../os/files.ts";
import { findGitFolder } from "../../../os/git/checkout.ts";
import type { IndexFile } from "../../../os/git/index_file.ts";
import { copyIndex, type DatedIndex, findStaleFiles, readIndex } from "../../../os/git/stale_files.ts";
import { fileStamp } from "../../../os/stamps.ts";
import { decodeNames, isUndecodable } from "../../../os/undecodable_names.ts";
import { HUGE_FILE_BYTES, TOO_LARGE, UNREADABLE } from "../snapshot.ts";
import { type Git, type GitCall, inPairs, joinFields } from "./git.ts";
import { type Repository, stampUsersIndex } from "./repository.ts";
import type { FileVersion, StoreOptions } from "./tree_store.ts";

/** What a look at the working tree found. */
export type Staging = {
  /** The files that were written since the last look. */
  rewritten: string[];
  hasChangedIndex: boolean;
  /** The files and folders that git cannot take in, which are known by their stamps. */
  unread: Map<string, FileVersion>;
};

const MAX_LOOSE_OBJECTS = 100;

/** Keeps our own copy of git's index in step with the working tree. Only files whose stamps have changed are read. */
export class GitIndex {
  /** The submodules' folders. Our index holds their files as plain ones, so that an edit there is seen. */
  submodules: string[] = [];
  readonly #git: Git;
  readonly #repository: Repository;
  readonly #options: StoreOptions;
  #usersIndexStamp: string | undefined;
  /** When the files were last compared with our index. Git also rewrites it without looking at them. */
  #stagedMs = 0;
  /** Our index as it was last read, until we have git change it. */
  #parsed: IndexFile | undefined;

  constructor(git: Git, repository: Repository, options: StoreOptions) {
    this.#git = git;
    this.#repository = repository;
    this.#options = options;
  }

  /** Starts from the user's index, without the marks that would keep git from seeing a write. */
  async copyUsersIndex(signal?: AbortSignal): Promise<void> {
    this.#usersIndexStamp = stampUsersIndex(this.#repository);
    this.copyFrom(this.#repository.usersIndex);
    if (this.#read()?.index.isPartial) await this.#rewrite(["--force-write-index"], { signal });
    const { submodules = [], marked = [] } = this.#read()?.index ?? {};
    const { top, prefix } = this.#repository;
    const fromRoot = (path: string) => path.startsWith(prefix) ? path.slice(prefix.length) : [];
    this.submodules = submodules.flatMap(fromRoot);
    // A sparse checkout marks the files that it has left out, and those have not been deleted.
    const present = marked.filter(({ path, isSkipped }) => !isSkipped || tryLstat(join(top, path)))
      .flatMap(({ path }) => fromRoot(path));
    await this.#update(["--force-remove"], this.submodules, signal);
    for (const flag of ["--no-assume-unchanged", "--no-skip-worktree"]) await this.#update([flag], present, signal);
  }

  /** Takes another index for ours. The copy has the present time, so that git has no cause to read any file again. */
  copyFrom(path: string): void {
    const info = tryLstat(path);
    if (!info?.isFile) return;
    Deno.copyFileSync(path, this.#git.index);
    this.#stagedMs = info.mtime?.getTime() ?? 0;
  }

  /** The copy has the time of the last look, which says whose stamps can be trusted. */
  copyTo(path: string): void {
    if (tryLstat(this.#git.index)) copyIndex(this.#git.index, path, this.#stagedMs);
  }

  /** `known` are paths to look at although git may ignore them. `since` is the commit that the run began on. */
  async stage(known: Iterable<string>, since: string | undefined, signal?: AbortSignal): Promise<Staging> {
    const { isLeftOut, keepsContents } = this.#options;
    const [others, asked, tracked] = await Promise.all([
      this.#git.run(["ls-files", "-z", "--others", "--exclude-standard"], { signal }),
      this.#changesToUsersIndex(since, signal),
      this.#staleFiles(signal),
    ]);
    const removed = new Set([...tracked.gone, ...asked.untracked]);
    const candidates = new Set([...tracked.written, ...known, ...asked.added]).difference(removed);
    for (const path of decodeNames(others.stdout)) {
      for (const file of await this.#filesAt(path, signal)) candidates.add(file);
    }

    const unread = new Map(this.#closedFolders(others.stderr));
    // A closed folder stands for the files in it. One that can be listed but not entered is not closed to git.
    for (const path of tracked.unreachable) {
      if (!parentsOf(path).some((folder) => unread.has(`${folder}/`))) candidates.add(path);
    }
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
    const unstamped = rewritten.flatMap((path) => tracked.lookalikes.get(path) ?? []);
    await this.#update(["--index-info"], unstamped, signal);
    await this.#update(["--force-remove"], [...removed].filter((path) => !isLeftOut(path)), signal);
    await this.#keep(kept, signal);
    await this.#update(["--add", "--remove", "--replace", "--info-only"], hashed, signal);
    if (rewritten.length > 0) this.#stagedMs = tryLstat(this.#git.index)?.mtime?.getTime() ?? 0;
    return { rewritten: kept, unread, hasChangedIndex: removed.size + rewritten.length > 0 };
  }

  submoduleOf(path: string): string | undefined {
    return this.submodules.find((folder) => path.startsWith(`${folder}/`));
  }

  /**
   * Git would take a file of the same size for unchanged if it was written in the same second. `lookalikes` has, for each
   * such file, its entry without a stamp, which makes git read it.
   */
  async #staleFiles(signal?: AbortSignal) {
    const found = {
      gone: [] as string[],
      written: [] as string[],
      unreachable: [] as string[],
      lookalikes: new Map<string, string>(),
    };
    const dated = this.#read();
    if (!dated) return found;
    const { index } = dated;
    const comparison = { root: this.#options.root, prefix: this.#repository.prefix, signal };
    for (const { path, entry, status } of await findStaleFiles(dated, comparison)) {
      // Only git can examine a file whose name is not UTF-8.
      if (status === "unknown" && !isUndecodable(path)) {
        found.unreachable.push(path);
        continue;
      }
      found[status === "gone" ? "gone" : "written"].push(path);
      if (
        status === "gone" || (status !== "unknown" && status.size !== index.sizeOf(entry) && !index.isSkipped(entry))
      ) continue;
      const { mode, id } = index.versionOf(entry);
      found.lookalikes.set(path, `${mode} ${id}\t${this.#repository.prefix}${path}`);
    }
    return found;
  }

  #read(): DatedIndex | undefined {
    const index = this.#parsed ??= readIndex(this.#git.index, this.#repository.commonFolder)?.index;
    return index && { index, writtenMs: this.#stagedMs };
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
    const stamp = stampUsersIndex(this.#repository);
    if (stamp === this.#usersIndexStamp || stamp === undefined) return { added: [], untracked: [] };
    this.#usersIndexStamp = stamp;
    const call = { env: { GIT_INDEX_FILE: this.#repository.usersIndex }, signal };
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
      const path = `${relativePath(this.#options.root, folder)}/`;
      yield [path, { mode: "100644", stamp: info && fileStamp(info), obstacle: UNREADABLE }];
    }
  }

  /** Stores these files. Many go into one pack, since a file for each takes long to write, to save and to remove. */
  async #keep(paths: readonly string[], signal?: AbortSignal): Promise<void> {
    if (paths.length === 0) return;
    const packs = paths.length > MAX_LOOSE_OBJECTS && await this.#writesOnePack();
    const settings = packs ? ["core.bigFileThreshold=1"] : [];
    await this.#rewrite(["--add", "--remove", "--replace", "-z", "--stdin"], {
      input: joinFields(paths),
      settings,
      signal,
    });
  }

  /** Before version 2.37, git would write a pack for each file. */
  async #writesOnePack(): Promise<boolean> {
    const [major = 0, minor = 0] = (await this.#git.line(["version"])).match(/\d+/g)?.map(Number) ?? [];
    return major > 2 || (major === 2 && minor >= 37);
  }

  async #update(flags: readonly string[], lines: readonly string[], signal?: AbortSignal): Promise<void> {
    const args = flags.includes("--index-info") ? ["-z", ...flags] : [...flags, "-z", "--stdin"];
    if (lines.length > 0) await this.#rewrite(args, { input: joinFields(lines), signal });
  }

  async #rewrite(args: readonly string[], call: GitCall): Promise<void> {
    this.#parsed = undefined;
    // An aborted call may have left its lock behind.
    unlessMissing(() => Deno.removeSync(`${this.#git.index}.lock`));
    await this.#git.run(["update-index", ...args], call);
  }

  #at(path: string): string {
    return join(this.#options.root, path);
  }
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
