import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { writePrivateText } from "../../os/file_writes.ts";
import { tryLstat } from "../../os/files.ts";

/** A folder, which no task can write, for what a run must know again if it is interrupted and resumed. */
export class Checkpoint {
  constructor(readonly folder: string) {}

  load<T>(name: string): T | undefined {
    if (!this.has(name)) return undefined;
    const path = this.pathOf(name);
    try {
      return JSON.parse(Deno.readTextFileSync(path));
    } catch (cause) {
      throw new Error(`${path}, which an earlier run saved, cannot be read: ${messageOf(cause)}`, { cause });
    }
  }

  save<T>(name: string, value: T): void {
    writePrivateText(this.pathOf(name), JSON.stringify(value));
  }

  has(name: string): boolean {
    return tryLstat(this.pathOf(name)) !== undefined;
  }

  remove(name: string): void {
    if (this.has(name)) Deno.removeSync(this.pathOf(name));
  }

  pathOf(name: string): string {
    return join(this.folder, `${name}.json`);
  }
}
