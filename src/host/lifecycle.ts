import { abortable } from "../core/abortable.ts";
import { type Failure, invalidInput, messageOf } from "../core/errors.ts";
import { BUILT_IN_TOOL_NAMES } from "../core/tool_registry.ts";
import { keyFilesOf } from "../extensions/mcp/config.ts";
import type { Telemetry } from "../telemetry/telemetry.ts";
import { wantsTelemetry } from "../telemetry/wanted.ts";
import { type Features, type FeatureSetting, findFeatures, type Found, startFeatures } from "./features.ts";
import type { Run } from "./prepare_run.ts";
import { Session } from "./session.ts";
import { SETTING } from "./setting.ts";
import type { Turns } from "./turns.ts";

/** Starts an agent's parts in order, takes it from one session to the next, and ends it all. */
export class Lifecycle {
  /** Present once the agent has started. */
  features: Features | undefined;
  readonly #run: Run;
  readonly #turns: Turns;
  #nextId: string = crypto.randomUUID();
  #session: Session | undefined;
  #replay: boolean;
  #isOpen = false;
  #finding: Promise<Found> | undefined;
  #starting: Promise<Features> | undefined;
  #telemetry: Telemetry | undefined;

  constructor(run: Run, turns: Turns) {
    this.#run = run;
    this.#turns = turns;
    this.#replay = run.options.replay ?? run.configuration.settings.replay?.enabled ?? false;
  }

  get sessionId(): string {
    return this.#session?.id ?? this.#nextId;
  }

  get session(): Session {
    const id = this.#nextId;
    return this.#session ??= new Session(id, this.#run.equipment().storage.runs?.create(id), this.#run.warnings.add);
  }

  /** All that has to be settled before any command runs. It starts no process. */
  prepare(): Promise<Found> {
    return this.#finding ??= (async () => {
      const { permissions, host } = this.#run.equipment();
      if (SETTING in this.#run.options && wantsTelemetry(host.environment)) await this.#startTelemetry();
      await this.#open();
      const found = await findFeatures(this.#featureSetting());
      await permissions.hide(keyFilesOf(found.servers, host));
      await permissions.loadApprovals();
      permissions.checkKernelSandbox();
      return found;
    })();
  }

  /** The extensions get `lifetime`, so that a caller who stops waiting leaves the start to go on for the next. */
  start(lifetime: AbortSignal, signal: AbortSignal): Promise<Features> {
    this.#starting ??= (async () => {
      const { registry, warnings } = this.#run;
      const features = this.features = await startFeatures(this.#featureSetting(), await this.prepare(), lifetime);
      registry.checkEnabledNames();
      const tools = registry.snapshot()();
      const names = [...BUILT_IN_TOOL_NAMES, ...tools.map(({ name }) => name)];
      this.#run.equipment().permissions.policy().unmatchedRules(names, tools).forEach(warnings.add);
      await this.#resetExtensions();
      return features;
    })();
    return abortable(this.#starting, signal);
  }

  async startNewSession(): Promise<void> {
    await this.#switchTo(undefined);
  }

  async resume(selector: string): Promise<void> {
    const { runs } = this.#run.equipment().storage;
    if (!runs) throw invalidInput("No sessions are kept here, so none can be resumed");
    const found = await runs.resume(selector);
    if (!found) {
      const which = selector === "latest" ? "no session" : `no session "${selector}"`;
      throw invalidInput(`There is ${which} to resume in ${this.#run.configuration.workingDirectory}`);
    }
    await this.#switchTo(new Session(found.session.id, found.log, this.#run.warnings.add, found.session));
  }

  async setReplay(on: boolean): Promise<void> {
    const { recording } = this.#run.equipment();
    this.#replay = on;
    if (!on) recording.end();
    else if (this.#isOpen) await recording.start(this.sessionId);
  }

  /** Every part is closed, whatever another one throws. */
  async close(failure?: Failure): Promise<void> {
    const { extensions, warnings, models, events } = this.#run;
    const warn = (error: unknown) => warnings.add(`Something did not close cleanly: ${messageOf(error)}`);
    await (this.#starting ?? this.#finding)?.catch(() => {});
    if (this.#run.isEquipped) {
      // Last to start is first to close: a hook may still need what came before it.
      for (const extension of extensions.toReversed()) await Promise.try(() => extension.close?.()).catch(warn);
      await this.#run.equipment().permissions.sandbox.close().catch(warn);
      this.#end(failure);
    }
    await this.#telemetry?.close().catch(warn);
    models.close();
    events.close();
  }

  async #startTelemetry(): Promise<void> {
    const { configuration, warnings, models, events } = this.#run;
    const { startTelemetry } = await import("../telemetry/telemetry.ts");
    this.#telemetry = startTelemetry(configuration.environment, warnings.add, () => models.info);
    if (this.#telemetry) events.subscribe(this.#telemetry.listener);
  }

  async #switchTo(session: Session | undefined): Promise<void> {
    const wasOpen = this.#isOpen;
    this.#end();
    this.#nextId = crypto.randomUUID();
    this.#session = session;
    if (wasOpen) await this.#open();
    if (this.features) await this.#resetExtensions();
  }

  async #open(): Promise<void> {
    const { events, warnings, configuration, models } = this.#run;
    const { recording, permissions } = this.#run.equipment();
    const { session } = this;
    const { model } = models.info;
    this.#isOpen = true;
    session.saveState({ model });
    if (this.#replay) await recording.start(session.id);
    const cwd = configuration.workingDirectory;
    events.emit({ type: "session_started", cwd, model, mode: permissions.mode, resumed: session.stored !== undefined });
    warnings.deliverTo((message) => events.emit({ type: "warning", message }));
  }

  #end(error?: Failure): void {
    this.#session?.close();
    if (this.#isOpen) this.#run.events.emit({ type: "session_ended", error });
    this.#isOpen = false;
    this.#run.equipment().recording.end();
  }

  async #resetExtensions(): Promise<void> {
    const { conversation, stored } = this.session;
    for (const extension of this.#run.extensions) await extension.reset?.(conversation.messages);
    for (const name of stored?.activeSkills ?? []) {
      try {
        this.features?.skills.activate(name);
      } catch (error) {
        this.#run.warnings.add(`A skill of the resumed session is not active: ${messageOf(error)}`);
      }
    }
  }

  #featureSetting(): FeatureSetting {
    const { options, configuration, extensions } = this.#run;
    return {
      host: this.#run.equipment().host,
      options,
      configuration,
      parent: { history: () => this.session.conversation.messages, runChild: (task) => this.#turns.child(task) },
      onActiveSkillsChanged: (activeSkills) => this.session.saveState({ activeSkills }),
      adopt: (extension) => void extensions.push(extension),
    };
  }
}
