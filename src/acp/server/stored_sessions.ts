import type { Environment } from "../../base/json.ts";
import { findPlaces } from "../../config/places.ts";
import type { SessionStore } from "../../core/ports/sessions.ts";
import type { ListSessionsRequest, ListSessionsResponse } from "../../libs/acp.ts";
import { unlessMissing } from "../../os/files.ts";
import { existingRealPath } from "../../os/real_paths.ts";
import { fileSessionStore } from "../../records/sessions/file_store.ts";
import { invalidParams } from "./errors.ts";
import { absolute } from "./params.ts";

const PAGE_LENGTH = 100;
/** A session's place in a list. As a cursor it stays good when sessions come and go between two pages. */
const PLACE = /^\d{4}-\d\d-\d\dT[\d:.]+Z /;
const placeOf = ({ updatedAt, sessionId }: { updatedAt: string; sessionId: string }) => `${updatedAt} ${sessionId}`;

/** The sessions on disk, which need no model. They are kept by workspace. */
export class StoredSessions {
  readonly #environment: Environment;
  /** What a request that names no folder is about: the process's, and those that the client has named. */
  readonly #folders: Set<string>;

  constructor(environment: Environment, directory: string) {
    this.#environment = environment;
    this.#folders = new Set([directory]);
  }

  noteFolder(realPath: string): void {
    this.#folders.add(realPath);
  }

  /** A store also takes `latest` and the start of an id, which would give a client another session than it named. */
  async holds(folder: string, id: string): Promise<boolean> {
    return (await this.#storeOf(folder)?.list() ?? []).some((summary) => summary.id === id);
  }

  /** Newest first. */
  async list({ cwd, cursor }: ListSessionsRequest): Promise<ListSessionsResponse> {
    if (cursor && !PLACE.test(cursor)) throw invalidParams("cursor must be the nextCursor of an earlier reply");
    const named = cwd && existingRealPath(absolute(cwd));
    if (named) this.noteFolder(named);
    const found = await Promise.all((cwd ? [cwd] : [...this.#folders]).map(async (cwd) => {
      const summaries = await this.#storeOf(cwd)?.list() ?? [];
      return summaries.map(({ id, title, updatedAt }) => ({ sessionId: id, cwd, title, updatedAt }));
    }));
    const rest = found.flat()
      .filter((session) => !cursor || placeOf(session) < cursor)
      .sort((a, b) => placeOf(a) < placeOf(b) ? 1 : -1);
    const sessions = rest.slice(0, PAGE_LENGTH);
    return { sessions, nextCursor: rest.length > PAGE_LENGTH ? placeOf(sessions.at(-1)!) : undefined };
  }

  async delete(id: string): Promise<void> {
    for (const folder of this.#folders) if (await this.holds(folder, id)) await this.#storeOf(folder)?.delete(id);
  }

  /** A folder that is gone, as a removed worktree is, has no sessions. Whatever else is amiss, opening one reports. */
  #storeOf(folder: string): SessionStore | undefined {
    if (!unlessMissing(() => Deno.statSync(folder))?.isDirectory) return undefined;
    return fileSessionStore(findPlaces(folder, this.#environment, () => {}));
  }
}
