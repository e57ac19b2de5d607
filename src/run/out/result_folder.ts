import { createHash } from "node:crypto";
import { dirname, join } from "node:path";
import { invalidInput, messageOf } from "../../core/errors.ts";
import { replaceFile } from "../../os/file_writes.ts";
import { tryLstat, tryReadDir, unlessMissing } from "../../os/files.ts";
import { type SessionCopy, sessionFileText } from "../../records/sessions/log.ts";
import { contentsOfFile } from "../changes/contents.ts";
import { requireRealFolder, resolvePatchPath } from "../changes/patch/patch_file.ts";
import type { Envelope } from "../envelope.ts";
import { RESULT_FILES } from "./layout.ts";

/** What a run leaves beside its envelope. */
export type RunRecords = {
  /** The file that holds the patch. Without it, the patch is empty. */
  patchPath?: string;
  /** The commit that the patch applies to. */
  base?: string;
  session?: SessionCopy;
  auditKey?: string;
};

/** A folder with all that a run produced. Its files are replaced, never written through, since it may lie in the checkout. */
export class ResultFolder {
  /** `path` is a real path. With `isIgnored`, a new folder gets a `.gitignore`. */
  constructor(readonly path: string, private readonly isIgnored = false) {}

  /** Makes the folder that `--out` names ready for a run. */
  static prepare(path: string, workspace: string): ResultFolder {
    const folder = new ResultFolder(
      dirname(resolvePatchPath(join(path, RESULT_FILES.patch), workspace, "--out")),
      true,
    );
    try {
      folder.clear();
      return folder;
    } catch (cause) {
      throw invalidInput(`--out ${path} cannot be used: ${messageOf(cause)}`, { cause });
    }
  }

  /** Removes an earlier run's files, so that they cannot pass for those of a run that is killed. */
  clear(): void {
    this.#create();
    for (const name of Object.values(RESULT_FILES)) unlessMissing(() => Deno.removeSync(join(this.path, name)));
  }

  pathOf(file: keyof typeof RESULT_FILES): string {
    return join(this.path, RESULT_FILES[file]);
  }

  /** Writes the files, and gives the result as it is stored. A run whose folder cannot be written has failed. */
  async write<Result extends Envelope>(ended: Result, records: RunRecords = {}): Promise<Result> {
    try {
      return await this.#writeAll(ended, records);
    } catch (cause) {
      const message = `The results could not be written to ${this.path}: ${messageOf(cause)}`;
      if (ended.error) return { ...ended, warnings: [...ended.warnings, message] };
      const error = { type: "runtime_error", message };
      return { ...ended, status: "error", error, final_text: null, output: undefined, proof: undefined };
    }
  }

  /** The result comes last, so a folder that has it is complete. */
  async #writeAll<Result extends Envelope>(ended: Result, records: RunRecords): Promise<Result> {
    this.#create();
    const result = {
      ...ended,
      warnings: [...ended.warnings],
      replay_path: undefined as string | undefined,
      patch: this.#writePatch(ended, records),
    };
    const extras = {
      replay: () => void (result.replay_path = this.#writeReplay(ended.replay_path)),
      session: () => this.#writeSession(ended, records),
      report: () => this.#writeReport(result, records),
    };
    for (const [file, write] of Object.entries(extras)) {
      // The patch and the verdict are worth having without these.
      await Promise.try(write).catch((error) => result.warnings.push(`The ${file} was not saved: ${messageOf(error)}`));
    }
    replaceFile(this.pathOf("result"), `${JSON.stringify(result, null, 2)}\n`);
    return result;
  }

  /** A command such as `git clean` may have removed the folder since the run began. */
  #create(): void {
    requireRealFolder(this.pathOf("result"));
    if (this.isIgnored) makeIgnoredFolder(this.path);
    else Deno.mkdirSync(this.path, { recursive: true });
  }

  #writePatch({ proof }: Envelope, { patchPath, base }: RunRecords): Envelope["patch"] {
    const target = this.pathOf("patch");
    const source = patchPath && tryLstat(patchPath)?.isFile ? patchPath : undefined;
    if (source !== target) replaceFile(target, source ? contentsOfFile(source).pieces() : []);
    const hash = createHash("sha256");
    for (const piece of contentsOfFile(target).pieces()) hash.update(piece);
    return { sha256: hash.digest("hex"), base: proof?.base ?? base };
  }

  #writeReplay(source: string | undefined): string | undefined {
    const target = this.pathOf("replay");
    if (!source || !tryLstat(source)?.isFile) return undefined;
    replaceFile(target, contentsOfFile(source).pieces());
    return target;
  }

  #writeSession({ cwd }: Envelope, { session }: RunRecords): void {
    if (session?.messages.length) replaceFile(this.pathOf("session"), sessionFileText(session, cwd));
  }

  async #writeReport(result: Envelope, { auditKey }: RunRecords): Promise<void> {
    const { resultReport } = await import("../../views/report/result_report.ts");
    const files = { replayPath: result.replay_path, patchPath: this.pathOf("patch") };
    replaceFile(this.pathOf("report"), resultReport(result, files, auditKey));
  }
}

/** A new folder gets a `.gitignore`, so that it is never committed, searched or seen as a change. */
export function makeIgnoredFolder(path: string): void {
  Deno.mkdirSync(path, { recursive: true });
  if (tryReadDir(path).length === 0) Deno.writeTextFileSync(join(path, ".gitignore"), "*\n");
}
