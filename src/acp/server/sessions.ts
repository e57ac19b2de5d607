import type { Environment } from "../../base/json.ts";
import { findPlaces } from "../../config/places.ts";
import { messageOf } from "../../core/errors.ts";
import type { SessionStore } from "../../core/ports/sessions.ts";
import { buildFromEnvironment } from "../../host/agentao.ts";
import type { EnvironmentOptions } from "../../host/options.ts";
import type { ListSessionsRequest, ListSessionsResponse } from "../../libs/acp.ts";
import { statIfPresent } from "../../os/files.ts";
import { existingRealPath } from "../../os/real_paths.ts";
import { fileSessionStore } from "../../records/sessions/file_store.ts";
import type { Peer } from "./editor.ts";
import { invalidParams, invalidRequest } from "./errors.ts";
import { injectedMcpServers, requireAbsolute, resolveFolder, type SessionSetup } from "./params.ts";
import { AcpSession } from "./session.ts";

const PAGE_LENGTH = 100;
/** A cursor is a sort key, so it stays valid when sessions are added or deleted between two pages. */
const SORT_KEY = /^\d{4}-\d\d-\d\dT[\d:.]+Z /;
const sortKey = ({ updatedAt, sessionId }: { updatedAt: string; sessionId: string }) => `${updatedAt} ${sessionId}`;

/** What the process was started with. `resume` selects the stored session that the first new one continues. */
export type ServerStart = {
  options: EnvironmentOptions & { environment: Environment };
  directory: string;
  resume?: string;
};

/** The sessions of one connection, and those on disk. Active ones share nothing, so none ever waits for another. */
export class Sessions {
  readonly #options: ServerStart["options"];
  /** The folders to search when a request names none: the process's own, and those that the client has named before. */
  readonly #folders: Set<string>;
  readonly #active = new Map<string, AcpSession>();
  #resume: string | undefined;

  constructor({ options, directory, resume }: ServerStart) {
    this.#options = options;
    this.#folders = new Set([directory]);
    this.#resume = resume;
  }

  find(id: string): AcpSession | undefined {
    return this.#active.get(id);
  }

  get(id: string): AcpSession {
    const session = this.find(id);
    if (!session) throw invalidRequest(`Session not found: ${id}`);
    return session;
  }

  async create(setup: SessionSetup, peer: Peer): Promise<AcpSession> {
    const session = await this.#open(setup, peer);
    const selector = this.#resume;
    this.#resume = undefined;
    if (selector !== undefined) {
      await session.agent.resume(selector).catch((error) =>
        session.agent.warn(`This is a new session, since --resume failed: ${messageOf(error)}`)
      );
    }
    return this.#admit(session, { show: true });
  }

  async load(id: string, setup: SessionSetup, peer: Peer, history: { show: boolean }): Promise<AcpSession> {
    if (this.#active.has(id)) throw invalidRequest(`The session ${id} is already active`);
    const folder = resolveFolder(setup.cwd);
    if (!await this.#isStored(folder, id)) throw invalidRequest(`Session not found: ${id} (in ${folder})`);
    const session = await this.#open(setup, peer);
    try {
      await session.agent.resume(id);
    } catch (error) {
      await session.close();
      throw invalidRequest(messageOf(error));
    }
    return this.#admit(session, history);
  }

  /** Lists the stored sessions, newest first. That needs no model. */
  async list({ cwd, cursor }: ListSessionsRequest): Promise<ListSessionsResponse> {
    if (cursor && !SORT_KEY.test(cursor)) throw invalidParams("cursor must be the nextCursor of an earlier reply");
    const named = cwd && existingRealPath(requireAbsolute(cwd));
    if (named) this.#folders.add(named);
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
    await this.close(id);
    for (const folder of this.#folders) if (await this.#isStored(folder, id)) await this.#openStore(folder)?.delete(id);
  }

  async close(id: string): Promise<void> {
    const session = this.find(id);
    this.#active.delete(id);
    await session?.close();
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#active.keys()].map((id) => this.close(id)));
  }

  async #open(setup: SessionSetup, peer: Peer): Promise<AcpSession> {
    const workingDirectory = resolveFolder(setup.cwd);
    this.#folders.add(workingDirectory);
    const agent = await buildFromEnvironment({
      ...this.#options,
      workingDirectory,
      extraMcpServers: injectedMcpServers(setup),
      storage: "local",
      interactive: true,
      // A saved mode may only take permissions away. It is for the client to ask for more.
      savedMode: "narrower",
    });
    return new AcpSession(agent, peer);
  }

  #admit(session: AcpSession, history: { show: boolean }): AcpSession {
    const id = session.agent.sessionId;
    this.#active.set(id, session);
    session.replayHistory(history);
    // This is deferred until after the reply, since a client drops updates for a session that it does not know yet.
    setTimeout(() => this.#active.get(id) === session && session.start());
    return session;
  }

  /** Checks for an exact id. The store also accepts `latest` and prefixes, which could select another session. */
  async #isStored(folder: string, id: string): Promise<boolean> {
    return (await this.#openStore(folder)?.list() ?? []).some((summary) => summary.id === id);
  }

  /**
   * A missing folder, such as a removed worktree, has no sessions. Other problems are reported when a session is
   * opened.
   */
  #openStore(folder: string): SessionStore | undefined {
    if (!statIfPresent(folder)?.isDirectory) return undefined;
    return fileSessionStore(findPlaces(folder, this.#options.environment, () => {}));
  }
}
