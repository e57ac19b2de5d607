import type { Environment } from "../../base/json.ts";
import { findPlaces } from "../../config/places.ts";
import type { SessionStore } from "../../core/ports/sessions.ts";
import type { ListSessionsRequest, ListSessionsResponse } from "../../libs/acp.ts";
import { unlessMissing } from "../../os/files.ts";
import { existingRealPath } from "../../os/real_paths.ts";
import { fileSessionStore } from "../../records/sessions/file_store.ts";
import { invalidParams } from "./errors.ts";
import { requireAbsolute } from "./params.ts";

const PAGE_LENGTH = 100;
/** A session's place in a list. As a cursor it stays good when sessions come and go between two pages. */
const SORT_KEY = /^\d{4}-\d\d-\d\dT[\d:.]+Z /;
const sortKey = ({ updatedAt, sessionId }: { updatedAt: string; sessionId: string }) => `${updatedAt} ${sessionId}`;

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
    return (await this.#openStore(folder)?.list() ?? []).some((summary) => summary.id === id);
  }

  /** Newest first. */
  async list({ cwd, cursor }: ListSessionsRequest): Promise<ListSessionsResponse> {
    if (cursor && !SORT_KEY.test(cursor)) throw invalidParams("cursor must be the nextCursor of an earlier reply");
    const named = cwd && existingRealPath(requireAbsolute(cwd));
    if (named) this.noteFolder(named);
    const found = await Promise.all((cwd ? [cwd] : [...this.#folders]).map(async (cwd) => {
      const summaries = await this.#openStore(cwd)?.list() ?? [];
      return summaries.map(({ id, title, updatedAt }) => ({ sessionId: id, cwd, title, updatedAt }));
    }));
    const rest = found.flat()
      .filter((session) => !cursor || sortKey(session) < cursor)
      .sort((a, b) => sortKey(a) < sortKey(b) ? 1 : -1);
    const sessions = rest.slice(0, PAGE_LENGTH);
    return { sessions, nextCursor: rest.length > PAGE_LENGTH ? sortKey(sessions.at(-1)!) : undefined };
  }

  async delete(id: string): Promise<void> {
    for (const folder of this.#folders) if (await this.holds(folder, id)) await this.#openStore(folder)?.delete(id);
  }

  /** A folder that is gone, as a removed worktree is, has no sessions. Whatever else is amiss, opening one reports. */
  #openStore(folder: string): SessionStore | undefined {
    if (!unlessMissing(() => Deno.statSync(folder))?.isDirectory) return undefined;
    return fileSessionStore(findPlaces(folder, this.#environment, () => {}));
  }
}
