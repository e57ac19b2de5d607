import { sep } from "node:path";
import { Yielder } from "../../base/yielder.ts";
import { OWN_FOLDER_NAME } from "../../core/places.ts";
import { tryLstat, tryReadDir } from "../../os/files.ts";
import { settledStamp } from "../../os/stamps.ts";

/** Short, because file tools wait while the search runs. */
const WORK_BETWEEN_PAUSES_MS = 4;

type Folder = { stamp?: string; subfolders: string[]; markers: string[] };

/** Finds the markers in a workspace: each entry named `.git` or `.agentao`. */
export class MarkerSearch {
  readonly #folders = new Map<string, Folder>();

  constructor(readonly workspace: string) {}

  /** Lists only the folders that have changed since the last search, and pauses for the cell's other calls. */
  async run(found: (marker: string) => void): Promise<void> {
    const pending = [this.workspace];
    const yielder = new Yielder(undefined, WORK_BETWEEN_PAUSES_MS);
    for (let path = pending.pop(); path !== undefined; path = pending.pop()) {
      const folder = this.#list(path);
      folder?.markers.forEach((marker) => found(marker));
      folder?.subfolders.forEach((subfolder) => pending.push(subfolder));
      if (yielder.isPauseDue) await yielder.pause();
    }
  }

  #list(path: string): Folder | undefined {
    const info = tryLstat(path);
    if (!info?.isDirectory) return undefined;
    const stamp = settledStamp(info);
    const known = this.#folders.get(path);
    if (stamp !== undefined && known?.stamp === stamp) return known;
    const folder: Folder = { stamp, subfolders: [], markers: [] };
    for (const { name, isDirectory } of tryReadDir(path)) {
      if (name === ".git" || name === OWN_FOLDER_NAME) folder.markers.push(path + sep + name);
      if (name !== ".git" && isDirectory) folder.subfolders.push(path + sep + name);
    }
    this.#folders.set(path, folder);
    return folder;
  }
}
