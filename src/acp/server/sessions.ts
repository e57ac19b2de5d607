import type { Environment } from "../../base/json.ts";
import { messageOf } from "../../core/errors.ts";
import type { EnvironmentOptions } from "../../host/options.ts";
import type { Peer } from "./editor.ts";
import { invalidRequest } from "./errors.ts";
import { injectedMcpServers, resolveFolder, type SessionSetup } from "./params.ts";
import { AcpSession } from "./session.ts";
import { StoredSessions } from "./stored_sessions.ts";

/** What the process was started with. `resume` selects the stored session that the first new one continues. */
export type ServerStart = {
  options: EnvironmentOptions & { environment: Environment };
  directory: string;
  resume?: string;
};

/** The sessions of one connection. They share nothing, so none ever waits for another. */
export class Sessions {
  readonly stored: StoredSessions;
  readonly #options: EnvironmentOptions;
  readonly #active = new Map<string, AcpSession>();
  #resume: string | undefined;

  constructor({ options, directory, resume }: ServerStart) {
    this.#options = options;
    this.stored = new StoredSessions(options.environment, directory);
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
    if (!await this.stored.holds(folder, id)) throw invalidRequest(`Session not found: ${id} (in ${folder})`);
    const session = await this.#open(setup, peer);
    try {
      await session.agent.resume(id);
    } catch (error) {
      await session.close();
      throw invalidRequest(messageOf(error));
    }
    return this.#admit(session, history);
  }

  async delete(id: string): Promise<void> {
    await this.close(id);
    await this.stored.delete(id);
  }

  async close(id: string): Promise<void> {
    const session = this.find(id);
    this.#active.delete(id);
    await session?.close();
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#active.keys()].map((id) => this.close(id)));
  }

  #open(setup: SessionSetup, peer: Peer): Promise<AcpSession> {
    const workingDirectory = resolveFolder(setup.cwd);
    this.stored.noteFolder(workingDirectory);
    return AcpSession.open({ ...this.#options, workingDirectory, extraMcpServers: injectedMcpServers(setup) }, peer);
  }

  #admit(session: AcpSession, history: { show: boolean }): AcpSession {
    const id = session.agent.sessionId;
    this.#active.set(id, session);
    session.replayHistory(history);
    // This is deferred until after the reply, since a client drops updates for a session that it does not know yet.
    setTimeout(() => this.#active.get(id) === session && session.start());
    return session;
  }
}
