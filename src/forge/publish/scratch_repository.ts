// Commits are made in a bare repository of our own, which borrows the checkout's objects and nothing else. No hook,
// filter or setting of the checkout, the user or the patch takes effect, and no file of the patch reaches the disk.
import { join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import { trustedAuthorities } from "../../net/authorities.ts";
import { proxyFor } from "../../net/proxy.ts";
import { tryReadDir, tryReadText } from "../../os/files.ts";
import { findCheckout } from "../../os/git/checkout.ts";
import { headMark } from "../../os/git/head.ts";
import { findGit } from "../../os/git/program.ts";
import { capturedText } from "../../os/process/output_capture.ts";
import { runProcess } from "../../os/process/process.ts";
import { maskCredentials } from "../../policy/secrets/redactor.ts";
import { cureForPush } from "../branches.ts";
import type { ChangedFile } from "../forge.ts";
import type { Target } from "../target.ts";

export type LoggedCommit = { id: string; tree: string; parents: string[]; message: string };

type Surroundings = { target: Target; directory: string; environment: Environment; signal: AbortSignal };

const PASSED_VARIABLES = /^(PATH|SystemRoot|TMPDIR|GIT_EXEC_PATH|GIT_SSL_\w+|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL))$/i;
const TIMEOUT_MS = 10 * 60_000;
const HISTORY_DEPTH = 1000;
const MAX_CHANGED_BYTES = 512 * 1024 * 1024;

class GitFailure extends Error {
  override readonly name = "GitFailure";
}

/** For `catch`: gives undefined if git ran and said no. */
function ifGitFailed(error: unknown): undefined {
  if (!(error instanceof GitFailure)) throw error;
}

export class ScratchRepository implements AsyncDisposable {
  #borrowsObjects = false;
  #isDeepened = false;
  #branches: string[] = [];

  private constructor(
    private readonly folder: string,
    private readonly program: string,
    private readonly variables: Environment,
    private readonly surroundings: Surroundings,
  ) {}

  /** `sampleId` is any commit's id, whose length tells the repository's hash function. */
  static async create(surroundings: Surroundings, sampleId: string): Promise<ScratchRepository> {
    const { directory, environment } = surroundings;
    const checkout = findCheckout(directory);
    const folder = await Deno.makeTempDir({ prefix: "agentao-publish-" });
    try {
      const program = findGit(environment.PATH ?? "", checkout?.top ?? folder);
      if (!program) throw new Error("Publishing a change needs git 2.32 or later: install it");
      const repository = new ScratchRepository(folder, program, await gitVariables(folder, surroundings), surroundings);
      const format = sampleId.length === 64 ? "sha256" : "sha1";
      await repository.#git(["init", "--quiet", "--bare", "--template=", `--object-format=${format}`]);
      if (checkout?.gitFolders[0]) await repository.#borrowObjects(checkout.gitFolders[0], sampleId.length);
      return repository;
    } catch (error) {
      await Deno.remove(folder, { recursive: true });
      throw error;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Deno.remove(this.folder, { recursive: true });
  }

  async #borrowObjects(gitFolder: string, idLength: number) {
    const objects = join(gitFolder, "objects");
    const head = headMark(this.surroundings.directory) ?? "";
    // A partial clone lacks objects that it would seem to have.
    const isPartial = tryReadDir(join(objects, "pack")).some(({ name }) => name.endsWith(".promisor"));
    if (isPartial || head.length !== idLength || !/^[0-9a-f]+$/.test(head)) return;
    await Deno.writeTextFile(join(this.folder, "objects", "info", "alternates"), `${objects}\n`);
    await Deno.writeTextFile(join(this.folder, "refs", "heads", "checkout"), `${head}\n`);
    const shallow = tryReadText(join(gitFolder, "shallow"));
    if (shallow) await Deno.writeTextFile(join(this.folder, "shallow"), shallow);
    this.#borrowsObjects = true;
  }

  /** The tips of those of these branches that the forge has. Their commits are here afterwards. */
  async fetchTips(branches: readonly string[]): Promise<Map<string, string>> {
    const tips = await this.#remoteTips(branches);
    this.#branches = [...tips.keys()];
    const known = await this.#text(["cat-file", "--batch-check"], [...tips.values()].map((id) => `${id}\n`).join(""));
    if (known.includes("missing")) await this.#fetch(this.#borrowsObjects ? [] : ["--depth=1"]);
    return tips;
  }

  async #remoteTips(branches: readonly string[]): Promise<Map<string, string>> {
    const listed = await this.#remote(
      "read the branches",
      ["ls-remote", "--heads", "forge"]
        .concat(branches.map((branch) => `refs/heads/${branch}`)),
    );
    const tips = listed.matchAll(/^(\w+)\trefs\/heads\/(.+)$/gm).map(([, id, branch]) => [branch!, id!] as const);
    return new Map(tips.filter(([branch]) => branches.includes(branch)));
  }

  async #fetch(flags: string[]) {
    const refspecs = this.#branches.map((branch, index) => `+refs/heads/${branch}:refs/forge/${index}`);
    await this.#remote("fetch", ["fetch", "--quiet", "--no-tags", "--update-shallow", ...flags, "forge", ...refspecs]);
  }

  async #deepen() {
    if (this.#isDeepened || !tryReadText(join(this.folder, "shallow"))) return;
    this.#isDeepened = true;
    await this.#fetch([`--depth=${HISTORY_DEPTH}`]);
  }

  /** Whether a commit is in the history of a fetched tip. */
  async contains(tip: string, commit: string): Promise<boolean> {
    const isAncestor = () => this.#git(["merge-base", "--is-ancestor", commit, tip]).catch(ifGitFailed);
    if (tip === commit || await isAncestor()) return true;
    await this.#deepen();
    return await isAncestor() !== undefined;
  }

  /** The commits that `tip` has and `other` lacks, newest first. */
  async commitsBetween(other: string, tip: string): Promise<LoggedCommit[]> {
    await this.#deepen();
    const log = await this.#text(["log", "-z", `-${HISTORY_DEPTH}`, "--format=%H %T %P%n%B", `${other}..${tip}`]);
    return log.split("\0").filter(Boolean).map((entry) => {
      const end = entry.indexOf("\n");
      const [id = "", tree = "", ...parents] = entry.slice(0, end).trim().split(" ");
      return { id, tree, parents, message: entry.slice(end + 1) };
    });
  }

  treeOf(commit: string): Promise<string> {
    return this.#text(["rev-parse", "--verify", `${commit}^{tree}`]);
  }

  /** The tree that the patch makes of a commit's, or undefined if it does not apply. */
  async apply(patch: Uint8Array, commit: string, { merging = false } = {}): Promise<string | undefined> {
    await this.#git(["read-tree", commit]);
    const flags = ["--cached", "--whitespace=nowarn", ...merging ? ["--3way"] : []];
    return await this.#git(["apply", ...flags], patch).catch(ifGitFailed) && await this.#text(["write-tree"]);
  }

  /** What differs between two trees, as git sees it and not as the patch's headers claim. */
  async changedFiles(from: string, to: string): Promise<ChangedFile[]> {
    const raw = await this.#text(["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to]);
    const files = Array.from(
      raw.matchAll(/:(\d+) (\d+) \w+ (\w+) \w\0([^\0]+)\0/g),
      ([, oldMode, mode, id, path]): ChangedFile => ({ path: path!, oldMode: oldMode!, mode: mode!, id: id! }),
    );
    const blobs = files.filter(({ mode }) => /^1[02]0/.test(mode));
    const batch = await this.#git(["cat-file", "--batch=%(objectsize)"], blobs.map(({ id }) => `${id}\n`).join(""));
    let offset = 0;
    for (const blob of blobs) {
      const start = batch.indexOf(0x0a, offset) + 1;
      const size = Number(new TextDecoder().decode(batch.subarray(offset, start)));
      blob.content = batch.subarray(start, start + size);
      offset = start + size + 1;
    }
    return files;
  }

  commit(tree: string, parents: readonly string[], message: string): Promise<string> {
    return this.#text(["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])], message);
  }

  /** Moves a branch, or with no `to` deletes it, but only if it still is at `from`. */
  async moveBranch(branch: string, { from = "", to = "" }: { from?: string; to?: string }): Promise<void> {
    const ref = `refs/heads/${branch}`;
    try {
      await this.#remote(`push to ${branch}`, [
        "push",
        "--quiet",
        `--force-with-lease=${ref}:${from}`,
        "forge",
        `${to}:${ref}`,
      ]);
    } catch (error) {
      // The push may have arrived, and only its reply been lost.
      const tips = await this.#remoteTips([branch]).catch(() => undefined);
      if (!tips || (tips.get(branch) ?? "") !== to) throw error;
    }
  }

  async #remote(to: string, args: string[]): Promise<string> {
    try {
      return await this.#text(args);
    } catch (error) {
      if (!(error instanceof GitFailure)) throw error;
      throw new Error(
        `Cannot ${to} (${oneLine(error.message, 300)}); ${cureFor(error.message, this.surroundings.target)}`,
      );
    }
  }

  async #text(args: string[], input?: string): Promise<string> {
    return new TextDecoder().decode(await this.#git(args, input)).trimEnd();
  }

  async #git(args: string[], input?: string | Uint8Array): Promise<Uint8Array> {
    const { target, signal } = this.surroundings;
    const chunks: Uint8Array<ArrayBuffer>[] = [];
    let size = 0;
    const { exitCode, stderr } = await runProcess({
      argv: [this.program, ...args],
      cwd: this.folder,
      env: this.variables,
      input,
      signal,
      timeoutMs: TIMEOUT_MS,
      onStdout(chunk) {
        if ((size += chunk.length) <= MAX_CHANGED_BYTES) chunks.push(chunk.slice());
      },
    });
    if (size > MAX_CHANGED_BYTES) {
      throw new Error(`The changed files have over ${MAX_CHANGED_BYTES} bytes: push them by hand`);
    }
    if (exitCode === 0) return await new Blob(chunks).bytes();
    const said = capturedText(stderr).replace(
      /^(remote: *)?((error|fatal): )?|^(hint:|To |error: failed to push).*/gm,
      "",
    );
    throw new GitFailure(maskCredentials(said.trim(), [target.token]) || `git ${args[0]} failed`);
  }
}

function cureFor(said: string, { tokenVariable, repo }: Target): string {
  const aboutBranch = cureForPush(said);
  if (aboutBranch) return aboutBranch;
  if (/error: 40[13]|authentication|could not read Username|denied|permission|not found/i.test(said)) {
    return `give the token in ${tokenVariable} the right to read and push to ${repo}`;
  }
  return "mend that, and run this again";
}

/**
 * The token reaches git in a variable, which other users cannot read as they can an argument. With no `HOME`, git finds
 * no settings of the user.
 */
async function gitVariables(folder: string, { target, environment }: Surroundings): Promise<Environment> {
  const url = new URL(target.gitUrl);
  const settings: Record<string, string> = {
    "remote.forge.url": target.gitUrl,
    "http.extraHeader": `Authorization: Basic ${btoa(`x-access-token:${target.token}`)}`,
    "http.followRedirects": "false",
    "http.proxy": proxyFor(url, environment) ?? "",
    "user.name": "Agentao",
    "user.email": "agentao@noreply.invalid",
    "core.protectHFS": "true",
    "core.protectNTFS": "true",
    // By default git would run inside the checkout, with its settings, to list its refs.
    "core.alternateRefsCommand": "true",
    "maintenance.auto": "false",
  };
  const authorities = url.protocol === "https:" ? await trustedAuthorities(environment) : [];
  if (authorities.length > 0) {
    settings["http.sslCAInfo"] = join(folder, "authorities.pem");
    await Deno.writeTextFile(settings["http.sslCAInfo"], authorities.join("\n"));
  }
  const entries = Object.entries(settings);
  return Object.fromEntries([
    ...Object.entries(environment).filter(([name]) => PASSED_VARIABLES.test(name)),
    ...entries.flatMap((
      [key, value],
      index,
    ) => [[`GIT_CONFIG_KEY_${index}`, key], [`GIT_CONFIG_VALUE_${index}`, value]]),
    ["GIT_CONFIG_COUNT", String(entries.length)],
    ["GIT_CONFIG_NOSYSTEM", "1"],
    ["GIT_DIR", folder],
    ["GIT_TERMINAL_PROMPT", "0"],
    ["LC_ALL", "C"],
  ]);
}
