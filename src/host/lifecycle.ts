import { abortable } from "../base/time.ts";
import { wantsTelemetry } from "../config/telemetry.ts";
import { type Failure, invalidInput, messageOf } from "../core/errors.ts";
import { keyFilesOf } from "../extensions/mcp/config.ts";
import type { Telemetry } from "../extensions/telemetry/telemetry.ts";
import type { AgentParts } from "./assemble.ts";
import { discover, type Discovered, type Features, startFeatures } from "./features.ts";
import type { ResolvedOptions } from "./resolve_options.ts";
import { Session } from "./session.ts";
import { BUILT_IN_TOOL_NAMES } from "./tool_registry.ts";
import { Turns } from "./turns.ts";

/** Starts an agent's parts in order, takes it from one session to the next, and ends it all. */
export class Lifecycle {
  /** Present once the agent has started. */
  features: Features | undefined;
  readonly parts: AgentParts;
  readonly turns: Turns;
  readonly #resolved: ResolvedOptions;
  #session: Session | undefined;
  #replay: boolean;
  #isSessionOpen = false;
  #preparing: Promise<Discovered> | undefined;
  #starting: Promise<Features> | undefined;
  #telemetry: Telemetry | undefined;
  readonly #emitWarning = (message: string): void => this.#resolved.events.emit({ type: "warning", message });

  constructor(resolved: ResolvedOptions, parts: AgentParts) {
    this.#resolved = resolved;
    this.parts = parts;
    this.turns = new Turns(resolved, parts);
    this.#replay = resolved.options.replay ?? parts.configuration.settings.replay?.enabled ?? false;
  }

  /** Whether `prepare` or `start` has been called. */
  get hasBegun(): boolean {
    return this.#preparing !== undefined;
  }

  get session(): Session {
    const id = this.#resolved.events.sessionId;
    return this.#session ??= new Session(id, this.parts.storage.runs?.create(id), this.#resolved.warnings.add);
  }

  /** Opens the session and fixes the permissions, as is needed before any command runs. It starts no process. */
  prepare(): Promise<Discovered> {
    return this.#preparing ??= (async () => {
      const { permissions, configuration, storage, pipeline } = this.parts;
      const mayTrace = configuration.fromEnvironment && this.#resolved.options.traces !== false;
      if (mayTrace && wantsTelemetry(configuration.environment)) await this.#startTelemetry();
      await this.#openSession();
      const discovered = await discover(this.#resolved.options, this.parts);
      await permissions.hide(keyFilesOf(discovered.servers, configuration));
      // What a person approved while watching does not carry over to a run that nobody watches.
      if (pipeline.approval && storage.approvals) await permissions.useApprovalStore(storage.approvals);
      permissions.checkKernelSandbox();
      await permissions.checkHostList();
      return discovered;
    })();
  }

  /** Starts the extensions, once. `signal` only ends this caller's wait, whereas `lifetime` ends the start itself. */
  start(lifetime: AbortSignal, signal: AbortSignal): Promise<Features> {
    this.#starting ??= (async () => {
      const { options, registry, warnings } = this.#resolved;
      const features = this.features = await startFeatures(options, this.parts, {
        ...await this.prepare(),
        parent: { history: () => this.session.conversation.messages, runChild: (task) => this.turns.child(task) },
        onActiveSkillsChanged: (activeSkills) => this.session.saveState({ activeSkills }),
        signal: lifetime,
      });
      registry.checkEnabledAgents(this.parts.providedTools());
      const tools = registry.snapshot(this.parts.providedTools)();
      const names = [...BUILT_IN_TOOL_NAMES, ...tools.map(({ name }) => name)];
      this.parts.permissions.policy().unmatchedRules(names, tools).forEach(warnings.add);
      await this.#resetExtensions();
      return features;
    })();
    return abortable(this.#starting, signal);
  }

  /** Ends the present session, and goes on with this one or else a new one. */
  async switchSession(session?: Session): Promise<void> {
    const wasOpen = this.#isSessionOpen;
    this.#endSession();
    this.#resolved.events.sessionId = session?.id ?? crypto.randomUUID();
    this.#session = session;
    if (wasOpen) await this.#openSession();
    if (this.features) await this.#resetExtensions();
  }

  async resume(selector: string): Promise<void> {
    const { runs } = this.parts.storage;
    if (!runs) throw invalidInput("No sessions are kept here, so none can be resumed");
    const found = await runs.resume(selector);
    if (!found) {
      const which = selector === "latest" ? "no session" : `no session "${selector}"`;
      throw invalidInput(`There is ${which} to resume in ${this.parts.configuration.workingDirectory}`);
    }
    await this.switchSession(new Session(found.session.id, found.log, this.#resolved.warnings.add, found.session));
  }

  async setReplay(on: boolean): Promise<void> {
    const { recorder } = this.parts;
    this.#replay = on;
    if (!on) recorder.end();
    else if (this.#isSessionOpen) await recorder.start(this.session.id);
  }

  /** Every part is closed, whatever another one throws. */
  async close(failure?: Failure): Promise<void> {
    const { pipeline, permissions } = this.parts;
    const { warnings } = this.#resolved;
    const warn = (error: unknown) => warnings.add(`Something did not close cleanly: ${messageOf(error)}`);
    await (this.#starting ?? this.#preparing)?.catch(() => {});
    // Last to start is first to close: a hook may still need what came before it.
    for (const extension of pipeline.extensions().toReversed()) {
      await Promise.try(() => extension.close?.()).catch(warn);
    }
    await permissions.sandbox.close().catch(warn);
    this.#endSession(failure);
    await this.#telemetry?.close().catch(warn);
  }

  async #startTelemetry(): Promise<void> {
    const { warnings, models, events } = this.#resolved;
    const { startTelemetry } = await import("../extensions/telemetry/telemetry.ts");
    this.#telemetry = startTelemetry(this.parts.configuration.environment, warnings.add, () => models.info);
    if (this.#telemetry) events.subscribe(this.#telemetry.listener);
  }

  async #openSession(): Promise<void> {
    const { events, warnings, workingDirectory: cwd, models } = this.#resolved;
    const { recorder, permissions } = this.parts;
    const { session } = this;
    const { model } = models.info;
    this.#isSessionOpen = true;
    session.saveState({ model });
    if (this.#replay) await recorder.start(session.id);
    events.emit({ type: "session_started", cwd, model, mode: permissions.mode, resumed: session.stored !== undefined });
    warnings.subscribe(this.#emitWarning);
  }

  #endSession(error?: Failure): void {
    this.#session?.close();
    if (this.#isSessionOpen) this.#resolved.events.emit({ type: "session_ended", error });
    this.#isSessionOpen = false;
    this.parts.recorder.end();
  }

  async #resetExtensions(): Promise<void> {
    const { conversation, stored } = this.session;
    for (const extension of this.parts.pipeline.extensions()) await extension.reset?.(conversation.messages);
    for (const name of stored?.activeSkills ?? []) {
      try {
        this.features?.skills.activate(name);
      } catch (error) {
        this.#resolved.warnings.add(`A skill of the resumed session is not active: ${messageOf(error)}`);
      }
    }
  }
}
