// pnpm records its store in `node_modules`, and refuses to work there with any other. So the record names our private
// store while a command installs, and the user's own again afterwards, as later CI steps expect.
import { join } from "node:path";
import type { CellMethods } from "../cell/worker.ts";
import type { Channel } from "../channel.ts";

/** The file is YAML or JSON. The value ends with the store's version, as in `store/v10`. */
const STORE_FOLDER = /(?<=^\s*"?storeDir"?: ["']?)\/.*(?=\/v\d+["']?,?\r?$)/m;

export class PnpmRecords {
  /** The store that an earlier install used, without its version. */
  store: string | undefined;

  private constructor(readonly channel: Channel<CellMethods>, readonly paths: readonly string[]) {}

  static async read(channel: Channel<CellMethods>, projects: readonly string[]): Promise<PnpmRecords> {
    const records = new PnpmRecords(
      channel,
      [...new Set(projects)].map((it) => join(it, "node_modules/.modules.yaml")),
    );
    for (const path of records.paths) records.store ??= STORE_FOLDER.exec(await records.#read(path))?.[0];
    return records;
  }

  /** Makes the records name the private store, and returns the function that undoes it. */
  async lend(original: string, replacement: string): Promise<() => Promise<void>> {
    await this.#rename(original, replacement);
    return () => this.#rename(replacement, original);
  }

  async #rename(from: string, to: string): Promise<void> {
    for (const path of this.paths) {
      const text = await this.#read(path);
      if (STORE_FOLDER.exec(text)?.[0] !== from) continue;
      const changed = new TextEncoder().encode(text.replace(STORE_FOLDER, () => to));
      // Where this cannot be written, pnpm cannot install either, and says so itself.
      await this.channel.call("writeBytes", path, changed, false).catch(() => {});
    }
  }

  #read(path: string): Promise<string> {
    return this.channel.call("readBytes", path).then((bytes) => new TextDecoder().decode(bytes), () => "");
  }
}
