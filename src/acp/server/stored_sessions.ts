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
/** A cursor is a sort key, so it stays valid when sessions are added or deleted between two pages. */
const SORT_KEY = /^\d{4}-\d\d-\d\dT[\d:.]+Z /;
const sortKey = ({ updatedAt, sessionId }: { updatedAt: string; sessionId: string }) => `${updatedAt} ${sessionId}`;

/** The sessions on disk, which need no model. They are kept by workspace. */
export class StoredSessions {
  readonly #environment: Environment;
  /** The folders to search when a request names none: the process's own, and those that the client has named before. */
  readonly #folders: Set<string>;

  constructor(environment: Environment, directory: string) {
    this.#environment = environment;
    this.#folders = new Set([directory]);
  }

  noteFolder(realPath: string): void {
    this.#folders.add(realPath);
  }

  /** Checks for an exact id. The store also accepts `latest` and prefixes, which could select another session. */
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

  /**
   * A missing folder, such as a removed worktree, has no sessions. Other problems are reported when a session is
   * opened.
   */
  #openStore(folder: string): SessionStore | undefined {
    if (!unlessMissing(() => Deno.statSync(folder))?.isDirectory) return undefined;
    return fileSessionStore(findPlaces(folder, this.#environment, () => {}));
  }
}
