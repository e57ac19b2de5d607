import { sep } from "node:path";
import { Yielder } from "../../base/yielder.ts";
import { OWN_FOLDER_NAME } from "../../core/places.ts";
import type { FolderReader } from "../../os/folder_reader.ts";
import { isSameStamp, isSettled, type Stamp } from "../../os/stamps.ts";

/** `stamp` is absent if the folder changed so lately that another change might not show. */
type Folder = { stamp?: Stamp; subfolders: Map<string, Folder | undefined>; markers: string[] };

/** Finds the markers in a workspace: each entry named `.git` or `.agentao`. */
export class MarkerSearch {
  readonly #workspace: string;
  readonly #reader: FolderReader;
  #top: Folder | undefined;

  constructor(workspace: string, reader: FolderReader) {
    this.#workspace = workspace.endsWith(sep) ? workspace : workspace + sep;
    this.#reader = reader;
  }

  /** Lists only the folders that have changed since the last search, and pauses for the cell's other calls. */
  async run(found: (marker: string) => void): Promise<void> {
    const yielder = new Yielder();
    const top = this.#top = this.#list(this.#workspace, this.#reader.status(this.#workspace, "."), this.#top);
    const pending: [string, Folder][] = [[this.#workspace, top]];
    for (let next; (next = pending.pop());) {
      const [path, { markers, subfolders }] = next;
      for (const marker of markers) found(path + marker);
      const statuses = Array.from(subfolders.keys(), (name) => [name, this.#reader.status(path, name)] as const);
      for (const [name, status] of statuses) {
        if (status?.kind !== "folder") continue;
        const subfolder = this.#list(path + name + sep, status, subfolders.get(name));
        subfolders.set(name, subfolder);
        pending.push([path + name + sep, subfolder]);
        if (!yielder.isPauseDue) continue;
        this.#reader.release();
        await yielder.pause();
      }
    }
    this.#reader.release();
  }

  #list(path: string, stamp: Stamp | undefined, known: Folder | undefined): Folder {
    if (stamp && known?.stamp && isSameStamp(stamp, known.stamp)) return known;
    const isTrusted = stamp && isSettled(stamp.changedMs);
    const folder: Folder = { stamp: isTrusted ? stamp : undefined, subfolders: new Map(), markers: [] };
    for (const { name, kind } of this.#reader.list(path) ?? []) {
      if (name === ".git" || name === OWN_FOLDER_NAME) folder.markers.push(name);
      if (name !== ".git" && kind === "folder") folder.subfolders.set(name, known?.subfolders.get(name));
    }
    return folder;
  }
}
