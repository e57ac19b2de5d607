import { isAbsolute, join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { messageOf } from "../../core/errors.ts";
import type { Places } from "../../core/places.ts";
import { readRipgrep } from "../../libs/assets.ts";
import { removeTree } from "../../os/file_writes.ts";
import { unlessFailing } from "../../os/files.ts";
import { RunRecord } from "./run_record.ts";

export function isPrivateFolderName(name: string): boolean {
  return /^agentao-[0-9a-f]{12}$/.test(name);
}

/** A folder that only this user can enter. Tools may write to `tempDirectory` in it, and to nothing else. */
export class PrivateFolder {
  readonly path: string;
  readonly tempDirectory: string;
  readonly ripgrep: string;
  readonly record: RunRecord;
  #made = false;
  #unpacked?: Promise<void>;

  constructor({ TMPDIR, TEMP, TMP }: Environment, places: Places) {
    const systemTemp = Deno.build.os === "windows" ? "C:\\Windows\\Temp" : "/tmp";
    const named = [TMPDIR, TEMP, TMP].find((path) =>
      path && isAbsolute(path) && unlessFailing(() => Deno.statSync(path))
    );
    const parent = named ?? systemTemp;
    // The name is short because the path of a Unix socket below it may have about a hundred bytes in all.
    const name = `agentao-${crypto.randomUUID().slice(-12)}`;
    this.path = join(unlessFailing(() => Deno.realPathSync(parent)) ?? parent, name);
    this.tempDirectory = join(this.path, "tmp");
    this.ripgrep = join(this.path, Deno.build.os === "windows" ? "rg.exe" : "rg");
    this.record = new RunRecord(places, this.path);
  }

  make(): void {
    if (this.#made) return;
    try {
      // Not recursive: this fails on a folder or link that somebody else has put there.
      Deno.mkdirSync(this.path, { mode: 0o700 });
    } catch (cause) {
      throw new Error(`Cannot make a temp folder (${messageOf(cause)}). Set TMPDIR to a writable folder.`, { cause });
    }
    this.#made = true;
    Deno.mkdirSync(this.tempDirectory);
  }

  /** Even an installed ripgrep is copied here, since the installed one may lie where tools can write. */
  unpackRipgrep(): Promise<void> {
    return this.#unpacked ??= readRipgrep().then((bytes) => {
      this.make();
      Deno.writeFileSync(this.ripgrep, bytes, { mode: 0o500, createNew: true });
    });
  }

  remove(): void {
    if (!this.#made) return;
    this.#made = false;
    try {
      removeTree(this.path);
    } finally {
      this.record.remove();
    }
  }
}
