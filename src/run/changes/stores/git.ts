import { Buffer } from "node:buffer";
import { join } from "node:path";
import type { Environment } from "../../../base/json.ts";
import { oneLine } from "../../../base/text.ts";
import type { ProgramRunner } from "../../../core/ports/capabilities.ts";
import { capturedText } from "../../../os/process/output_capture.ts";
import { decodeNames, encodeName } from "../../../os/undecodable_names.ts";
import type { Repository } from "./repository.ts";

type GitFolders = Pick<Repository, "top" | "gitFolder" | "commonFolder">;

export type GitCall = {
  input?: Uint8Array;
  /** Variables that replace ours, such as another `GIT_INDEX_FILE`. */
  env?: Environment;
  cwd?: string;
  /** Settings that replace ours, each as `name=value`. */
  settings?: readonly string[];
  /** Takes stdout as it comes, in place of the result. */
  onStdout?(chunk: Uint8Array): void;
  /** Exit 1 is an answer, not a failure. */
  mayAnswerNo?: boolean;
  signal?: AbortSignal;
};

/** Settings under which git sees every write, runs no hook, and spends no time on a store that is soon thrown away. */
const SETTINGS = [
  ...Deno.build.os === "windows" ? [] : ["core.fileMode=true", "core.symlinks=true"],
  "core.trustCtime=true",
  "core.checkStat=default",
  "core.ignoreStat=false",
  "core.fsmonitor=false",
  "core.untrackedCache=false",
  "core.splitIndex=false",
  "index.sparse=false",
  "index.skipHash=true",
  "core.hooksPath=/dev/null",
  "core.safecrlf=false",
  "core.compression=0",
  "core.looseCompression=0",
  "pack.compression=0",
  "core.fsync=none",
  "core.bigFileThreshold=8m",
];

/**
 * Runs git, confined, with an index and an object store of its own in the runner's scratch folder. It reads the user's
 * objects, and can change nothing of the user's repository.
 */
export class Git {
  readonly index: string;
  readonly objects: string;
  readonly #runner: ProgramRunner;
  readonly #argv: readonly string[];
  readonly #env: Environment;
  readonly #cwd: string;

  constructor(runner: ProgramRunner, program: string, { top, gitFolder, commonFolder }: GitFolders, cwd: string) {
    const scratch = runner.scratchFolder();
    this.index = join(scratch, "index");
    this.objects = join(scratch, "objects");
    for (const name of ["info", "pack"]) Deno.mkdirSync(join(this.objects, name), { recursive: true });
    Deno.writeTextFileSync(join(this.objects, "info", "alternates"), `${join(commonFolder, "objects")}\n`);
    this.#runner = runner;
    this.#cwd = cwd;
    this.#argv = [
      program,
      ...[...SETTINGS, `lfs.storage=${join(scratch, "lfs")}`].flatMap((setting) => ["-c", setting]),
    ];
    this.#env = {
      GIT_DIR: gitFolder,
      GIT_WORK_TREE: top,
      GIT_INDEX_FILE: this.index,
      GIT_OBJECT_DIRECTORY: this.objects,
      GIT_OPTIONAL_LOCKS: "0",
      // A replacement ref, which any command can make, would change what the base holds.
      GIT_NO_REPLACE_OBJECTS: "1",
      LC_ALL: "C",
    };
  }

  async run(args: readonly string[], call: GitCall = {}): Promise<{ stdout: Buffer; stderr: string; ok: boolean }> {
    const chunks: Uint8Array[] = [];
    const { input, env, cwd = this.#cwd, onStdout = (chunk) => void chunks.push(chunk), mayAnswerNo, signal } = call;
    const argv = [...this.#argv, ...(call.settings ?? []).flatMap((setting) => ["-c", setting]), ...args];
    const ended = await this.#runner.run({ argv, cwd, env: { ...this.#env, ...env }, input, onStdout, signal });
    const stderr = capturedText(ended.stderr);
    if (ended.exitCode !== 0 && !(mayAnswerNo && ended.exitCode === 1)) {
      throw new Error(
        `git ${args[0]} failed in ${this.#runner.scratchFolder()}: ${oneLine(stderr, 400) || ended.signal}`,
      );
    }
    return { stdout: Buffer.concat(chunks), stderr, ok: ended.exitCode === 0 };
  }

  /** Git's one line of output. */
  async line(args: readonly string[], call?: GitCall): Promise<string> {
    return (await this.run(args, call)).stdout.toString().trim();
  }

  /** The fields that git prints under `-z`. */
  async fields(args: readonly string[], call?: GitCall): Promise<string[]> {
    return decodeNames((await this.run(args, call)).stdout);
  }
}

/** Fields as git reads them under `-z`. */
export function joinFields(fields: Iterable<string>): Uint8Array {
  return Buffer.concat(Array.from(fields, (field) => encodeName(`${field}\0`)));
}

/** Fields that come in twos, such as a status and its path. */
export function inPairs(fields: readonly string[]): [string, string][] {
  return Array.from({ length: fields.length / 2 }, (_, pair) => [fields[2 * pair]!, fields[2 * pair + 1]!]);
}
