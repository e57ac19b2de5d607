import { join } from "node:path";
import { writePrivateText } from "../../config/files.ts";
import { unlessMissing } from "../../store/files.ts";

/** A folder, which no task can write, for what a run must know again if it is interrupted and resumed. */
export class Checkpoint {
  constructor(readonly folder: string) {}

  load<T>(name: string): T | undefined {
    return unlessMissing(() => JSON.parse(Deno.readTextFileSync(this.#pathOf(name))));
  }

  save<T>(name: string, value: T): void {
    writePrivateText(this.#pathOf(name), JSON.stringify(value));
  }

  has(name: string): boolean {
    return unlessMissing(() => Deno.statSync(this.#pathOf(name))) !== undefined;
  }

  remove(name: string): void {
    if (this.has(name)) Deno.removeSync(this.#pathOf(name));
  }

  #pathOf(name: string): string {
    return join(this.folder, `${name}.json`);
  }
}
