import { sep } from "node:path";
import { delay } from "../../base/time.ts";
import { tryLstat, tryReadDir } from "../../os/files.ts";
import { settledStamp } from "../../os/stamps.ts";

const SLICE_MS = 4;

type Folder = { stamp?: string; subfolders: string[]; markers: string[] };

/** Finds each `.git` and `.agentao` in a workspace. */
export class MarkerSearch {
  readonly #folders = new Map<string, Folder>();

  constructor(readonly workspace: string) {}

  /** Lists only the folders that have changed since the last search, and lets the cell's other work in between. */
  async run(found: (marker: string) => void): Promise<void> {
    const pending = [this.workspace];
    let sliceEnd = performance.now() + SLICE_MS;
    for (let path = pending.pop(); path !== undefined; path = pending.pop()) {
      const folder = this.#look(path);
      folder?.markers.forEach((marker) => found(marker));
      folder?.subfolders.forEach((subfolder) => pending.push(subfolder));
      if (performance.now() < sliceEnd) continue;
      await delay(0);
      sliceEnd = performance.now() + SLICE_MS;
    }
  }

  #look(path: string): Folder | undefined {
    const info = tryLstat(path);
    if (!info?.isDirectory) return undefined;
    const stamp = settledStamp(info);
    const known = this.#folders.get(path);
    if (stamp !== undefined && known?.stamp === stamp) return known;
    const folder: Folder = { stamp, subfolders: [], markers: [] };
    for (const { name, isDirectory } of tryReadDir(path)) {
      if (name === ".git" || name === ".agentao") folder.markers.push(path + sep + name);
      if (name !== ".git" && isDirectory) folder.subfolders.push(path + sep + name);
    }
    this.#folders.set(path, folder);
    return folder;
  }
}
