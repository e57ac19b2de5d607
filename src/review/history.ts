import { join } from "node:path";
import { invalidInput } from "../core/errors.ts";
import type { ProgramRunner } from "../core/ports/capabilities.ts";
import type { Agentao } from "../host/agentao.ts";
import { findCheckout, findGitFolder } from "../os/git/checkout.ts";
import { findGit } from "../os/git/program.ts";
import { Git, type GitCall } from "../run/changes/stores/git.ts";

/** The commits of a review. The diff runs from `forkPoint`, where the branch left `base`, to `head`. */
export type ReviewRange = { base: string; forkPoint: string; head: string };

/** More than any number of parts could hold. */
const MAX_DIFF_BYTES = 128 * 1024 * 1024;

const DIFF_OPTIONS = [
  ...["--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--src-prefix=a/", "--dst-prefix=b/"],
  ...["--find-renames", "--irreversible-delete", "--unified=3", "--inter-hunk-context=0", "--submodule=short"],
  ...["--ignore-submodules=none", "--diff-algorithm=myers"],
];

/** Reads a checkout's commits with git, confined. The files that are checked out have no say in what it sees. */
export class History implements AsyncDisposable {
  readonly #runner: ProgramRunner;
  readonly #git: Git;
  readonly #signal: AbortSignal | undefined;

  /** The agent's working directory must be the top of a checkout. */
  constructor(agent: Agentao, signal?: AbortSignal) {
    const top = agent.workingDirectory;
    const [commonFolder] = findCheckout(top)?.gitFolders ?? [];
    const gitFolder = findGitFolder(join(top, ".git"));
    if (!commonFolder || !gitFolder) throw invalidInput(`${top} is not a git checkout, so there is nothing to review`);
    const program = findGit(agent.surroundings.environment.PATH ?? "", top);
    if (!program) throw new Error("A review needs git, which is not on the PATH");
    agent.requireCommands();
    const runner = agent.programRunner();
    if (!runner) throw new Error("A review needs to run git, and no command can run here");
    // With the real working tree, a branch could hide a file by calling it binary in its own .gitattributes.
    const emptyTree = join(runner.scratchFolder(), "tree");
    Deno.mkdirSync(emptyTree);
    this.#git = new Git(runner, program, { top: emptyTree, gitFolder, commonFolder }, emptyTree);
    this.#runner = runner;
    this.#signal = signal;
  }

  async range(baseRef: string): Promise<ReviewRange> {
    const head = await this.#commit("HEAD");
    if (!head) throw invalidInput("The checkout has no commit yet, so there is nothing to review");
    // A CI's checkout has the base only as a remote branch.
    const base = await this.#commit(baseRef) ?? await this.#commit(`origin/${baseRef}`);
    const forkPoint = base && await this.#line(["merge-base", base, head], { mayAnswerNo: true });
    if (base && forkPoint) return { base, forkPoint, head };

    const problem = base
      ? `"${baseRef}" and HEAD have no commit in common`
      : `--base "${baseRef}" names no commit here`;
    if (await this.#line(["rev-parse", "--is-shallow-repository"]) === "true") {
      throw invalidInput(
        `${problem}, and the clone is shallow. Fetch the history of both: set "fetch-depth: 0" on actions/checkout, ` +
          `or "GIT_DEPTH: 0" on GitLab, or run: git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`,
      );
    }
    throw invalidInput(
      `${problem}. ${base ? "Name the branch that this one began from" : "Check the name, or fetch it"}`,
    );
  }

  async diff({ base, forkPoint, head }: ReviewRange): Promise<string> {
    const decoder = new TextDecoder();
    let [text, size] = ["", 0];
    await this.#git.run(["-c", "diff.suppressBlankEmpty=false", "diff", ...DIFF_OPTIONS, forkPoint, head, "--"], {
      env: { GIT_ATTR_SOURCE: base },
      signal: this.#signal,
      onStdout(chunk) {
        if ((size += chunk.length) <= MAX_DIFF_BYTES) text += decoder.decode(chunk, { stream: true });
      },
    });
    if (size > MAX_DIFF_BYTES) throw invalidInput(`The diff has ${size} bytes, too many to review. Is --base right?`);
    return text;
  }

  /** The path of every file in a commit. */
  paths(commit: string): Promise<string[]> {
    return this.#git.fields(["ls-tree", "-r", "-z", "--name-only", commit], { signal: this.#signal });
  }

  /** A file of a commit. A symlink is followed, but not out of the commit. */
  async readFile(commit: string, path: string): Promise<Uint8Array> {
    const input = new TextEncoder().encode(`${commit}:${path}\n`);
    const args = ["cat-file", "--batch=%(objecttype)", "--follow-symlinks"];
    const { stdout } = await this.#git.run(args, { input, signal: this.#signal });
    const header = "blob\n";
    if (stdout.toString("utf8", 0, header.length) !== header) throw new Error("it leads to no file of the base");
    return stdout.subarray(header.length, -1);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#runner[Symbol.asyncDispose]();
  }

  async #commit(ref: string): Promise<string | undefined> {
    const args = ["rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`];
    return await this.#line(args, { mayAnswerNo: true }) || undefined;
  }

  #line(args: readonly string[], call?: GitCall): Promise<string> {
    return this.#git.line(args, { ...call, signal: this.#signal });
  }
}
