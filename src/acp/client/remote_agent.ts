import { oneLine } from "../../base/text.ts";
import { abortable, settlesWithin } from "../../base/time.ts";
import { messageOf } from "../../core/errors.ts";
import type { OperatorContext } from "../../core/places.ts";
import type { Question } from "../../core/tool.ts";
import type { StopReason } from "../../libs/acp.ts";
import type { ProcessExit } from "../../os/process/process.ts";
import type { AgentConfig } from "./config.ts";
import { AcpClientError, type AcpErrorCode } from "./errors.ts";
import type { Link, LinkHandlers, PermissionChoice } from "./link.ts";

type Phase = "configured" | "starting" | "initializing" | "ready" | "stopping" | "stopped" | "failed";

/** A piece of an agent's reply or of its reasoning, or one line about a tool call. */
export type RemoteUpdate = { kind: "text" | "thought" | "tool"; text: string };

/** Shows the agents' output and answers their questions; `undefined` declines. All text is untrusted. */
type UserInterface = {
  show(name: string, update: RemoteUpdate): void;
  choose(name: string, title: string, options: PermissionChoice[], signal: AbortSignal): Promise<string | undefined>;
  ask(name: string, question: Question, signal: AbortSignal): Promise<string | undefined>;
};

export type RemoteAgentOptions = {
  context: OperatorContext;
  user: UserInterface;
  /** How long an agent gets to obey a cancel, and each step of stopping it. Default: 5 s. */
  graceMs?: number;
};

const GRACE_MS = 5_000;
const MAX_LOG_LINES = 200;
const MAX_LOG_CHARS = 200_000;
const MAX_FAILED_HANDSHAKES = 2;

/** One entry of `acp.json`: starts its process on demand, gives it one prompt at a time, and decides on restarts. */
export class RemoteAgent {
  /** The most recent error. A successful start clears it. */
  problem: string | undefined;
  readonly #options: Required<RemoteAgentOptions>;
  #phase: Phase = "configured";
  #link: Link | undefined;
  #starting: Promise<Link> | undefined;
  #stopping: Promise<void> | undefined;
  #turn: AbortController | undefined;
  #silence: ReturnType<typeof setTimeout> | undefined;
  #openQuestions = 0;
  #log = "";
  #failures = { crashes: 0, handshakes: 0, needsRestart: false };

  constructor(readonly name: string, readonly config: AgentConfig, options: RemoteAgentOptions) {
    this.#options = { ...options, graceMs: options.graceMs ?? GRACE_MS };
  }

  get state(): Phase | "busy" | "waiting_for_user" {
    if (this.#phase !== "ready" || !this.#turn) return this.#phase;
    return this.#openQuestions > 0 ? "waiting_for_user" : "busy";
  }

  logs(count: number): string[] {
    const lines = this.#log.trimEnd().split(/\r?\n/);
    return this.#log && count > 0 ? lines.slice(-Math.min(count, MAX_LOG_LINES)) : [];
  }

  /** Starts the agent at the user's request, which also resets the limits on automatic restarts. */
  async start(): Promise<void> {
    this.#failures = { crashes: 0, handshakes: 0, needsRestart: false };
    await this.#started();
  }

  stop(): Promise<void> {
    this.cancel();
    return this.#stopping ??= this.#end().finally(() => this.#stopping = undefined);
  }

  async #end(): Promise<void> {
    const starting = this.#starting;
    if (!starting) return;
    this.#phase = "stopping";
    await this.#link?.stop(this.#options.graceMs);
    await starting.catch(() => {});
    this.#phase = "stopped";
  }

  cancel(): void {
    this.#turn?.abort();
  }

  async send(text: string, given?: AbortSignal): Promise<StopReason> {
    if (this.#turn) throw this.#error("server_busy", "is still answering; wait for it, or cancel it");
    const { signal } = this.#turn = new AbortController();
    const cancel = () => this.cancel();
    if (given?.aborted) cancel();
    given?.addEventListener("abort", cancel);
    try {
      return await this.#prompt(await abortable(this.#started(signal), signal), text, signal);
    } catch (error) {
      if (!signal.aborted) throw error;
      if (signal.reason instanceof AcpClientError) throw signal.reason;
      return "cancelled";
    } finally {
      given?.removeEventListener("abort", cancel);
      clearTimeout(this.#silence);
      // This withdraws any question that the agent left open.
      this.cancel();
      this.#turn = undefined;
    }
  }

  async #prompt(link: Link, text: string, signal: AbortSignal): Promise<StopReason> {
    const answer = link.prompt(text);
    this.#watchSilence();
    try {
      const stopReason = await abortable(answer, signal);
      this.#failures.crashes = 0;
      return stopReason;
    } catch (error) {
      if (signal.aborted) {
        link.cancel();
        // An agent that ignores the cancel would get the next prompt in the middle of this one, so it is stopped.
        if (!await settlesWithin(answer, this.#options.graceMs)) await this.stop();
        throw error;
      }
      if (!link.isClosed) throw this.#error("protocol_error", `answered with an error: ${messageOf(error)}`);
      throw this.#error("transport_disconnect", `broke off: ${this.#describeExit(await link.ended)}`);
    }
  }

  /** Restarts the idle timeout. Every update restarts it, and it is suspended while the user answers a question. */
  #watchSilence(): void {
    clearTimeout(this.#silence);
    const turn = this.#turn;
    if (!turn || this.#openQuestions > 0) return;
    const { requestTimeoutMs } = this.config;
    const problem = `said nothing for ${requestTimeoutMs} ms; raise its requestTimeoutMs if it needs longer`;
    this.#silence = setTimeout(() => turn.abort(this.#error("request_timeout", problem)), requestTimeoutMs);
  }

  async #started(signal?: AbortSignal): Promise<Link> {
    if (this.#stopping) await this.#stopping;
    signal?.throwIfAborted();
    if (this.#failures.needsRestart) {
      throw new AcpClientError("transport_disconnect", `${this.problem}. Restart it to try again`);
    }
    return await (this.#starting ??= this.#launch().catch((error) => {
      this.#starting = this.#link = undefined;
      if (this.#phase !== "stopping") [this.#phase, this.problem] = ["failed", messageOf(error)];
      throw error;
    }));
  }

  async #launch(): Promise<Link> {
    this.#phase = "starting";
    const { openLink } = await import("./link.ts");
    let link: Link;
    try {
      if (this.state === "stopping") throw new Error("it was stopped first");
      link = this.#link = openLink(this.config, this.#options.context, this.#handlers());
    } catch (error) {
      throw this.#error("process_start_fail", `could not be started: ${messageOf(error)}`);
    }
    this.#phase = "initializing";
    await this.#handshake(link);
    if (this.state === "initializing") this.#phase = "ready";
    this.problem = undefined;
    link.ended.then((exit) => this.#onEnded(exit));
    return link;
  }

  async #handshake(link: Link): Promise<void> {
    const { startupTimeoutMs } = this.config;
    const handshake = link.handshake();
    try {
      if (!await settlesWithin(handshake, startupTimeoutMs)) throw new Error(`no answer in ${startupTimeoutMs} ms`);
      await handshake;
      this.#failures.handshakes = 0;
    } catch (error) {
      const cause = link.isClosed ? this.#describeExit(await link.ended) : messageOf(error);
      await link.stop(0);
      this.#failures.needsRestart = this.#phase !== "stopping" && ++this.#failures.handshakes >= MAX_FAILED_HANDSHAKES;
      throw this.#error("handshake_fail", `did not get ready: ${cause}`);
    }
  }

  #onEnded(exit: ProcessExit): void {
    this.#starting = this.#link = undefined;
    if (this.#phase === "stopping") return;
    this.#phase = "failed";
    this.problem = `The agent "${this.name}" broke off: ${this.#describeExit(exit)}`;
    // A process that the user or the out-of-memory killer ended is not restarted automatically.
    this.#failures.needsRestart = exit.signal !== null || ++this.#failures.crashes > this.config.maxRecoverableRestarts;
  }

  #handlers(): LinkHandlers {
    const { user } = this.#options;
    return {
      onUpdate: (update) => {
        this.#watchSilence();
        if (update) user.show(this.name, update);
      },
      onLog: (text) => void (this.#log = (this.#log + text).slice(-MAX_LOG_CHARS)),
      choose: (title, options, signal) => this.#askUser(signal, (it) => user.choose(this.name, title, options, it)),
      ask: (question, signal) => this.#askUser(signal, (it) => user.ask(this.name, question, it)),
    };
  }

  /** Outside a turn nobody expects a question, so it is declined. */
  async #askUser(
    request: AbortSignal,
    ask: (signal: AbortSignal) => Promise<string | undefined>,
  ): Promise<string | undefined> {
    if (!this.#turn || this.#turn.signal.aborted) return undefined;
    const signal = AbortSignal.any([request, this.#turn.signal]);
    this.#openQuestions++;
    this.#watchSilence();
    const answer = await abortable(Promise.try(ask, signal), signal).catch(() => undefined);
    this.#openQuestions--;
    this.#watchSilence();
    return answer;
  }

  #describeExit({ exitCode, signal }: ProcessExit): string {
    const ending = signal ? `it was ended by ${signal}` : `it exited with code ${exitCode}`;
    const output = oneLine(this.logs(3).join(" "), 600);
    return output ? `${ending}; its error output ends: ${output}` : ending;
  }

  #error(code: AcpErrorCode, what: string): AcpClientError {
    return new AcpClientError(code, `The agent "${this.name}" ${what}`);
  }
}
