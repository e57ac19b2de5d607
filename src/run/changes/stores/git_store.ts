import { join } from "node:path";
import type { ProgramRunner } from "../../../core/ports/capabilities.ts";
import { replaceFile } from "../../../os/file_writes.ts";
import { tryLstat, tryReadDir } from "../../../os/files.ts";
import { type Contents, contentsOfFile } from "../contents.ts";
import { Spool } from "../spool.ts";
import { Git, inPairs, joinFields } from "./git.ts";
import { GitIndex } from "./git_index.ts";
import type { Repository } from "./repository.ts";
import {
  type CheckedOut,
  type Difference,
  type FileVersion,
  isSameVersion,
  type StoreOptions,
  type TreeStore,
  type VersionSource,
} from "./tree_store.ts";

export type SavedGit = {
  tree: string;
  firstTree?: string;
  commit?: string;
  unread: [string, FileVersion][];
  submodules: string[];
};

export type GitStoreOptions = StoreOptions & { runner: ProgramRunner; program: string; repository: Repository };

/** The store for a git checkout. Each look is a tree in an object store of our own, so git's view decides what counts. */
export class GitStore implements TreeStore {
  readonly kind = "git";
  firstCommit: string | undefined;
  readonly #options: GitStoreOptions;
  readonly #git: Git;
  readonly #index: GitIndex;
  /** The contents that have been read, by id. */
  readonly #blobs = new Map<string, Contents>();
  #spool: Spool | undefined;
  #tree: string | undefined;
  #firstTree: string | undefined;
  /** Whether our index may hold something that `#tree` does not. */
  #isIndexAhead = true;
  #unread = new Map<string, FileVersion>();

  constructor(options: GitStoreOptions, saved?: SavedGit) {
    const { runner, program, repository, root, folder } = this.#options = options;
    this.#git = new Git(runner, program, repository, root);
    this.#index = new GitIndex(this.#git, repository, options);
    if (!saved) return;
    copyObjects(join(folder!, "objects"), this.#git.objects);
    this.#index.copyFrom(join(folder!, "index"));
    this.#tree = saved.tree;
    this.#firstTree = saved.firstTree;
    this.firstCommit = saved.commit;
    this.#unread = new Map(saved.unread);
    this.#index.submodules = saved.submodules;
  }

  /** Takes the first look, unless that was saved. False if git ignores the whole workspace, and so has no view of it. */
  async start(signal?: AbortSignal): Promise<boolean> {
    const { root, repository } = this.#options;
    if (this.#tree) return true;
    const asUser = { env: { GIT_INDEX_FILE: repository.usersIndex }, mayAnswerNo: true, signal };
    if (root !== repository.top && (await this.#git.run(["check-ignore", "-q", "."], asUser)).ok) return false;
    const firstLook = this.#index.copyUsersIndex(signal).then(() => this.advance(signal));
    [this.firstCommit] = await Promise.all([this.#options.firstCommit ?? this.head(), firstLook]);
    this.#firstTree = this.#tree;
    return true;
  }

  async head(): Promise<string | undefined> {
    return await this.#git.line(["rev-parse", "-q", "--verify", "HEAD"], { mayAnswerNo: true }) || undefined;
  }

  /** Git's index makes a look at the whole workspace cheap, so the first one took in everything. */
  watch = (): Promise<boolean> => Promise.resolve(false);

  async advance(signal?: AbortSignal): Promise<{ differences: Difference[]; rewritten: string[] }> {
    const wasAhead = this.#isIndexAhead;
    this.#isIndexAhead = true;
    const { rewritten, unread, hasChangedIndex } = await this.#index.stage(
      this.#unread.keys(),
      this.firstCommit,
      signal,
    );
    const tree = wasAhead || hasChangedIndex
      ? await this.#git.line(["write-tree", "--missing-ok"], { signal })
      : this.#tree!;
    const byPath = await this.#compare(this.#tree ?? tree, tree, signal);
    for (const path of new Set([...this.#unread.keys(), ...unread.keys()])) {
      const { before = this.#unread.get(path), after = unread.get(path) } = byPath.get(path) ?? {};
      if (isSameVersion(before, after)) byPath.delete(path);
      else byPath.set(path, { path, before, after });
    }
    [this.#tree, this.#unread, this.#isIndexAhead] = [tree, unread, false];
    return { differences: [...byPath.values()], rewritten };
  }

  async read(versions: readonly (FileVersion | undefined)[], signal?: AbortSignal): Promise<(Contents | undefined)[]> {
    const wanted = new Set(versions.flatMap((version) => version?.id ?? [])).difference(this.#blobs);
    if (wanted.size > 0) {
      const spool = this.#spool ??= new Spool();
      let offset = spool.size;
      const input = new TextEncoder().encode([...wanted].map((id) => `${id}\n`).join(""));
      await this.#git.run(["cat-file", "--batch", "--buffer"], {
        input,
        onStdout: (chunk) => spool.keep(chunk),
        signal,
      });
      for (const id of wanted) {
        // Each object is a line `ID blob SIZE`, its bytes and a newline; or only the line `ID missing`.
        const [start] = spool.contents(offset, Math.min(128, spool.size - offset)).pieces();
        const header = new TextDecoder().decode(start!.subarray(0, start!.indexOf(0x0a)));
        const size = Number(header.split(" ")[2]);
        offset += header.length + 1;
        if (Number.isNaN(size)) continue;
        this.#blobs.set(id, spool.contents(offset, size));
        offset += size + 1;
      }
    }
    return versions.map((version) => this.#blobs.get(version?.id ?? ""));
  }

  async add(bytes: Uint8Array, mode: FileVersion["mode"], path?: string): Promise<FileVersion> {
    const converting = path && mode !== "120000" ? [`--path=${path}`] : [];
    const id = await this.#git.line(["hash-object", "-w", "--stdin", ...converting], { input: bytes });
    return { mode, id, obstacle: path && this.#obstacleAt(path) };
  }

  async checkOut(
    files: ReadonlyMap<string, FileVersion | undefined>,
    signal?: AbortSignal,
  ): Promise<Map<string, CheckedOut>> {
    const checkedOut = new Map<string, CheckedOut>();
    if (files.size === 0) return checkedOut;
    const { prefix } = this.#options.repository;
    const folder = Deno.makeTempDirSync({ dir: this.#options.runner.scratchFolder(), prefix: "checkout-" });
    const entries = [...files].flatMap(([path, version]) =>
      version?.id ? `${version.mode} ${version.id}\t${prefix}${path}` : []
    );
    const env = { GIT_INDEX_FILE: entries.length > 0 ? `${folder}.index` : this.#git.index };
    if (entries.length > 0) {
      this.#index.copyTo(env.GIT_INDEX_FILE);
      await this.#git.run(["update-index", "-z", "--index-info"], { env, input: joinFields(entries), signal });
    }
    const input = joinFields(files.keys());
    await this.#git.run(["checkout-index", "-q", "-z", "--stdin", `--prefix=${folder}/`], {
      env,
      input,
      mayAnswerNo: true,
      signal,
    });
    for (const path of files.keys()) {
      const copy = join(folder, prefix + path);
      const info = tryLstat(copy);
      if (!info || info.isDirectory) continue;
      checkedOut.set(path, {
        contents: contentsOfFile(copy),
        permissions: info.isSymlink ? undefined : (info.mode ?? 0o644) & 0o777,
      });
    }
    return checkedOut;
  }

  async untrackedRoots(signal?: AbortSignal): Promise<string[]> {
    const roots = await this.#git.fields(["ls-files", "-z", "--others", "--directory"], { signal });
    // Git says `./` of a workspace in which it tracks nothing.
    if (roots[0] === "./") return Array.from(Deno.readDirSync(this.#options.root), ({ name }) => name);
    return roots.filter((path) => !this.#unread.has(path)).map((path) => path.replace(/\/$/, ""));
  }

  async versionsIn(source: VersionSource, paths: readonly string[]): Promise<Map<string, FileVersion>> {
    const wanted = new Set(paths);
    const versions = new Map(source === "commit" ? [] : this.#unread);
    if (wanted.size === 0) return versions;
    for (const entry of await this.#git.fields(["ls-tree", "-z", "-r", source === "commit" ? "HEAD" : this.#tree!])) {
      const [, mode, id, path] = /^(\d+) blob (\w+)\t(.*)/s.exec(entry) ?? [];
      if (!path || !wanted.has(path)) continue;
      versions.set(path, { mode: mode as FileVersion["mode"], id, obstacle: this.#obstacleAt(path) });
    }
    return versions;
  }

  async beganDirty(work: readonly Difference[]): Promise<boolean> {
    if (!this.firstCommit || !this.#firstTree) return false;
    const differences = await this.#compare(this.firstCommit, this.#firstTree);
    for (const { path, before } of work) {
      // Untracked files, such as the spec itself, are in almost every workspace. They matter where the patch needs them.
      // A store that took over from another has some of the work in its first look.
      if (differences.has(path) && !isSameVersion(differences.get(path)!.before, before)) return true;
      differences.delete(path);
    }
    // Submodules only look deleted.
    return differences.values().some(({ path, before }) =>
      before && !this.#index.submodules.includes(path) && !this.#unread.has(path)
    );
  }

  async commitHolds(commit: string, text: string): Promise<boolean> {
    // On stdin, since arguments are open to every process on the machine.
    const call = { input: new TextEncoder().encode(text), cwd: this.#options.repository.top, mayAnswerNo: true };
    return (await this.#git.run(["grep", "-q", "-F", "-f", "-", commit], call)).ok;
  }

  save(): SavedGit {
    const folder = this.#options.folder!;
    copyObjects(this.#git.objects, join(folder, "objects"));
    this.#index.copyTo(join(folder, "index"));
    return {
      tree: this.#tree!,
      firstTree: this.#firstTree,
      commit: this.firstCommit,
      unread: [...this.#unread],
      submodules: this.#index.submodules,
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#spool?.[Symbol.dispose]();
    await this.#options.runner[Symbol.asyncDispose]();
  }

  async #compare(from: string, to: string, signal?: AbortSignal): Promise<Map<string, Difference>> {
    if (from === to) return new Map();
    const fields = await this.#git.fields(["diff-tree", "-z", "-r", "--no-renames", "--relative", from, to], {
      signal,
    });
    return new Map(
      inPairs(fields).map(([facts, path]) => {
        const [oldMode, newMode, oldId, newId] = facts.slice(1).split(" ");
        const obstacle = this.#obstacleAt(path);
        const version = (mode?: string, id?: string) =>
          mode === "000000" ? undefined : { mode: mode as FileVersion["mode"], id, obstacle };
        return [path, { path, before: version(oldMode, oldId), after: version(newMode, newId) }];
      }),
    );
  }

  #obstacleAt(path: string): string | undefined {
    const submodule = this.#index.submoduleOf(path);
    return submodule && `it is in the submodule ${submodule}, which is another repository`;
  }
}

/** An object that is there is never copied again, so each has to arrive whole. `info` says where the user's objects are. */
function copyObjects(from: string, to: string): void {
  for (const folder of tryReadDir(from).filter(({ name, isDirectory }) => isDirectory && name !== "info")) {
    Deno.mkdirSync(join(to, folder.name), { recursive: true });
    for (const { name, isFile } of Deno.readDirSync(join(from, folder.name))) {
      const copy = join(to, folder.name, name);
      if (isFile && !tryLstat(copy)) replaceFile(copy, contentsOfFile(join(from, folder.name, name)).pieces());
    }
  }
}
