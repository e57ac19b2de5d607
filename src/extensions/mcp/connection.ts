import { abortable, LONGEST_TIMER_MS } from "../../base/time.ts";
import { messageOf } from "../../core/errors.ts";
import type { ExtensionContext } from "../../core/extension.ts";
import type { Client, ElicitRequestFormParams, ElicitResult, RequestOptions } from "../../libs/mcp_client.ts";
import type { McpServerStatus } from "./api.ts";
import { type ListedTool, listTools } from "./catalogue.ts";
import { type McpServerConfig, transportKind } from "./config.ts";
import { answerByAsking, answerWithDefaults, type Ask } from "./elicitation.ts";
import { describeError, isAuthFailure, isHeaderMismatch, isRefusal, isSessionExpired, isTimeout } from "./failures.ts";
import { type McpSession, openSession } from "./session.ts";

const DEFAULT_STARTUP_SECONDS = 60;
/** Without `timeout.request`, a call may be silent for this long, and with progress reports last for an hour. */
const DEFAULT_SILENCE_SECONDS = 300;
const DEFAULT_TOTAL_SECONDS = 3600;
const OUTCOME_UNKNOWN = "The call was not repeated, and it may have taken effect";

/** The caller's side of a request: its cancellation, its user and its progress output. */
export type McpCaller = { signal?: AbortSignal; askUser?: Ask; progress?(text: string): void };

type PendingRequest = { askUser?: Ask; session?: McpSession; fail(error: unknown): void };

/** A request that failed. The message is ready for the model. */
export class McpRequestError extends Error {
  override readonly name = "McpRequestError";
}

/** The connection to one server. It opens a new session whenever the last one has ended or expired. */
export class McpConnection {
  /** The tools that the server listed last. This outlives a session, so that the model's tools do not come and go with it. */
  tools: readonly ListedTool[] = [];
  hasResources = false;
  instructions?: string;

  readonly #context: ExtensionContext;
  readonly #onListed: () => void;
  readonly #pending: PendingRequest[] = [];
  /** Sessions that the server has forgotten. Each stays open until its other requests have been refused too. */
  readonly #expired = new Set<McpSession>();
  readonly #closing = new Set<Promise<void>>();
  #session?: McpSession;
  #opening?: { session: Promise<McpSession>; stop: AbortController };
  #refreshing?: Promise<void>;
  #toolsAreStale = false;
  #error?: string;
  #closed = false;

  constructor(
    readonly name: string,
    readonly config: McpServerConfig,
    context: ExtensionContext,
    onListed: () => void,
  ) {
    this.#context = context;
    this.#onListed = onListed;
  }

  /** The operator's own limit on starting, if there is one. */
  get startupSeconds(): number | undefined {
    const { timeout } = this.config;
    return typeof timeout === "number" ? timeout : timeout?.startup;
  }

  status(): McpServerStatus {
    return {
      name: this.name,
      status: this.#session ? "connected" : this.#opening ? "connecting" : this.#error ? "error" : "disconnected",
      transport: transportKind(this.config),
      protocol: this.#session?.client.getNegotiatedProtocolVersion(),
      tools: this.tools.length,
      trusted: this.config.trust === true,
      error: this.#error,
    };
  }

  /** Gives the session, opening one if there is none. */
  async connect(): Promise<McpSession> {
    if (this.#closed) throw new Error("the agent is closed");
    if (this.config.disabled) throw new Error("it is disabled");
    if (this.#session) return this.#session;
    if (!this.#opening) {
      const stop = new AbortController();
      this.#opening = { stop, session: this.#open(stop.signal).finally(() => this.#opening = undefined) };
    }
    return await this.#opening.session;
  }

  /**
   * Sends a request under the time limits. It is sent a second time only where the server is known not to have run it.
   * Rejects with the caller's abort reason, with what `askUser` threw, or with an `McpRequestError`.
   */
  async request<T>(caller: McpCaller, send: (client: Client, options: RequestOptions) => Promise<T>): Promise<T> {
    const failed = new AbortController();
    const signal = caller.signal ? AbortSignal.any([caller.signal, failed.signal]) : failed.signal;
    const entry: PendingRequest = { askUser: caller.askUser, fail: (error) => failed.abort(error) };
    this.#pending.push(entry);
    // The client has such a limit too, but gives up without telling the server.
    const timer = this.#requestSeconds === undefined
      ? setTimeout(() => entry.fail(new McpRequestError(timedOut(DEFAULT_TOTAL_SECONDS))), DEFAULT_TOTAL_SECONDS * 1000)
      : undefined;
    try {
      for (let mayRepeat = true;; mayRepeat = false) {
        const session = entry.session = await this.#connectFor(signal);
        try {
          const result = await send(session.client, this.#requestOptions(signal, caller));
          // If the call changed the tool list, the next model request must have the new list.
          if (this.#refreshing) await abortable(this.#refreshing, signal);
          return result;
        } catch (error) {
          signal.throwIfAborted();
          const expired = session.link.transport.sessionId !== undefined && isSessionExpired(error);
          if (expired && this.#session === session) {
            this.#expired.add(session);
            this.#session = undefined;
          }
          // Its schema has changed, and the model's next try needs the new one.
          if (isHeaderMismatch(error)) await abortable(Promise.resolve(this.#refreshTools()), signal);
          if (!expired || !mayRepeat) throw new McpRequestError(this.#explain(error, session), { cause: error });
        }
      }
    } finally {
      clearTimeout(timer);
      this.#pending.splice(this.#pending.indexOf(entry), 1);
      for (const old of this.#expired) {
        if (!this.#pending.some(({ session }) => session === old)) this.#drop(old, false);
      }
    }
  }

  async disconnect(): Promise<void> {
    this.#opening?.stop.abort();
    // Dropping it before the wait too stops an opening session that is still reloading its tool list.
    if (this.#session) this.#drop(this.#session, true);
    await this.#opening?.session.catch(() => {});
    if (this.#session) this.#drop(this.#session, true);
    for (const session of this.#expired) this.#drop(session, false);
    await Promise.all(this.#closing);
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.disconnect();
  }

  warn(message: string): void {
    if (!this.#closed) this.#context.warn(`MCP server "${this.name}": ${this.#context.redactor.mask(message)}`);
  }

  async #open(signal: AbortSignal): Promise<McpSession> {
    this.#error = undefined;
    this.#toolsAreStale = false;
    let session: McpSession;
    try {
      session = await openSession({
        config: this.config,
        context: this.#context,
        timeoutMs: timerMs(this.startupSeconds ?? DEFAULT_STARTUP_SECONDS),
        signal,
        warn: (message) => this.warn(message),
        onToolsChanged: () => this.#refreshTools(),
        onForm: (form) => this.#answer(form),
      });
    } catch (error) {
      if (!signal.aborted) this.#error = this.#context.redactor.mask(messageOf(error));
      throw error;
    }
    this.#session = session;
    session.client.onclose = () => {
      if (this.#session === session) this.#error = session.link.describeExit?.() ?? "the connection was lost";
      this.#drop(session, false);
    };
    this.hasResources = session.client.getServerCapabilities()?.resources !== undefined;
    this.instructions = session.client.getInstructions();
    this.tools = session.tools;
    this.#onListed();
    if (this.#toolsAreStale) await this.#refreshTools();
    return session;
  }

  async #connectFor(signal: AbortSignal): Promise<McpSession> {
    signal.throwIfAborted();
    try {
      return await abortable(this.connect(), signal);
    } catch (error) {
      signal.throwIfAborted();
      const kind = error instanceof Error && isAuthFailure(error.cause) ? "auth" : "connection";
      throw new McpRequestError(`MCP ${kind} error: cannot connect to "${this.name}": ${messageOf(error)}`);
    }
  }

  #drop(session: McpSession, gracefully: boolean): void {
    if (this.#session === session) this.#session = undefined;
    else if (!this.#expired.delete(session)) return;
    const closing = session.link.close(gracefully).finally(() => this.#closing.delete(closing));
    this.#closing.add(closing);
  }

  /** Reloads the tool list. Change notifications that arrive meanwhile are merged into one more reload. */
  #refreshTools(): Promise<void> | undefined {
    this.#toolsAreStale = true;
    const session = this.#session;
    if (session && !this.#refreshing) {
      this.#refreshing = this.#relist(session).finally(() => this.#refreshing = undefined);
    }
    return this.#refreshing;
  }

  async #relist(session: McpSession): Promise<void> {
    const options = { timeout: timerMs(this.startupSeconds ?? DEFAULT_STARTUP_SECONDS) };
    try {
      // The bound is for a server that announces a change each time that it is asked for the list.
      for (let round = 0; this.#toolsAreStale && round < 3; round++) {
        this.#toolsAreStale = false;
        this.tools = await listTools(session.client, options, (message) => this.warn(message));
        this.#onListed();
      }
    } catch (error) {
      if (this.#session === session) this.warn(`cannot read its changed tool list: ${this.#describe(error)}`);
    }
  }

  /** The protocol does not say which request a form belongs to, so it goes to the latest caller. */
  async #answer(form: ElicitRequestFormParams): Promise<ElicitResult> {
    if (this.config.elicitation === "defaults") return answerWithDefaults(form);
    const caller = this.#pending.findLast(({ askUser }) => askUser);
    try {
      return caller?.askUser ? await answerByAsking(this.name, form, caller.askUser) : { action: "decline" };
    } catch (error) {
      caller?.fail(error);
      return { action: "cancel" };
    }
  }

  get #requestSeconds(): number | undefined {
    return typeof this.config.timeout === "object" ? this.config.timeout.request : undefined;
  }

  #requestOptions(signal: AbortSignal, { progress }: McpCaller): RequestOptions {
    const seconds = this.#requestSeconds;
    return {
      signal,
      timeout: timerMs(seconds ?? DEFAULT_SILENCE_SECONDS),
      resetTimeoutOnProgress: seconds === undefined,
      onprogress: ({ message, progress: done, total }) =>
        progress?.(`${message ?? (total === undefined ? done : `${done}/${total}`)}\n`),
    };
  }

  #explain(error: unknown, session: McpSession): string {
    if (isRefusal(error)) return `MCP tool error: ${this.#describe(error)}`;
    if (isAuthFailure(error)) return `MCP auth error: ${this.#describe(error)}`;
    if (isTimeout(error)) return timedOut(this.#requestSeconds ?? DEFAULT_SILENCE_SECONDS);
    const reasons = [this.#describe(error), this.#session === session ? undefined : session.link.describeExit?.()];
    return `MCP connection error: ${reasons.filter(Boolean).join("; ")}. ${OUTCOME_UNKNOWN}`;
  }

  #describe(error: unknown): string {
    return describeError(error, this.#context.redactor.mask);
  }
}

function timedOut(seconds: number): string {
  return `MCP tool error: timed out after ${seconds} s (timeout.request). ${OUTCOME_UNKNOWN}`;
}

/** A timer that is set beyond its range fires at once. */
function timerMs(seconds: number): number {
  return Math.min(seconds * 1000, LONGEST_TIMER_MS);
}
