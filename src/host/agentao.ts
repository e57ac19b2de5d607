import { frozenCopy, type JsonObject } from "../base/json.ts";
import { absolutePath } from "../base/paths.ts";
import { type Configuration, configurationWithoutFiles, loadConfiguration } from "../config/configuration.ts";
import { findHome, findPlaces } from "../config/places.ts";
import { networkSchema } from "../config/schemas.ts";
import type { Settings } from "../config/settings.ts";
import { type BudgetLimits, requireListPrices } from "../core/budget.ts";
import { offerable } from "../core/context/context_keeper.ts";
import { ContextWindow } from "../core/context/context_window.ts";
import { estimateTokens } from "../core/context/tokens.ts";
import { AgentaoError, type Failure, invalidInput } from "../core/errors.ts";
import type { EventListener } from "../core/event_stream.ts";
import type { EventBody, RunEvent, Todo } from "../core/events.ts";
import type { Image, Message } from "../core/messages.ts";
import { isValid, validateCall } from "../core/pipeline/validate.ts";
import type { OperatorContext } from "../core/places.ts";
import type { FileSystem, KeptProcess, ProgramRunner } from "../core/ports/capabilities.ts";
import type { ModelSettings } from "../core/ports/model.ts";
import type {
  ActivePermissions,
  Enforcement,
  PermissionMode,
  Rule,
  SandboxSettings,
  Verdict,
} from "../core/ports/permissions.ts";
import type { Tool } from "../core/tool.ts";
import type { TurnResult, Usage } from "../core/turn.ts";
import type { Memory } from "../extensions/memory/api.ts";
import { recoverKilledRuns } from "../sandbox/host/run_record.ts";
import { type AgentParts, assemble } from "./assemble.ts";
import type { ReplayInfo } from "./audit_recorder.ts";
import type { Features } from "./features.ts";
import { Lifecycle } from "./lifecycle.ts";
import type { ModelInfo } from "./models.ts";
import type { CommandReport, OperatorCommands } from "./operator_commands.ts";
import type { AgentaoOptions, AttachOptions, EnvironmentOptions } from "./options.ts";
import { type ResolvedOptions, resolveOptions } from "./resolve_options.ts";
import type { Storage } from "./storage.ts";
import { BUILT_IN_TOOL_NAMES, PLAN_TOOL_NAMES } from "./tool_registry.ts";

/** What goes with one message. */
export type ChatOptions = { signal?: AbortSignal; images?: readonly Image[]; maxIterations?: number };

/** Makes an agent from the environment, `.env` files, rule files and settings, as the binary does. */
export async function buildFromEnvironment(options: EnvironmentOptions = {}): Promise<Agentao> {
  const { trustProject, isolated, ...rest } = options;
  const { environment = Deno.env.toObject(), workingDirectory = Deno.cwd(), provider } = rest;
  const folder = absolutePath(workingDirectory, { workingDirectory: ".", home: findHome(environment) });
  // This comes first, because a killed run's commands may have changed the settings that are about to be read.
  const recovered = await recoverKilledRuns(findPlaces(folder, environment, () => {}), environment);
  const configuration = await loadConfiguration({
    workingDirectory: folder,
    environment,
    trustProject,
    isolated,
    provider,
  });
  for (const note of recovered) configuration.warn(note);
  const stateless = isolated ? { projectInstructions: options.projectInstructions ?? "", storage: undefined } : {};
  return new Agentao({ ...rest, ...stateless, workingDirectory }, configuration);
}

/**
 * A governed agent. It takes one turn at a time, and shares nothing with any other agent.
 *
 * ```ts ignore
 * await using agent = new Agentao({ workingDirectory, baseUrl, apiKey, model });
 * const answer = await agent.chat("Fix the failing test");
 * ```
 */
export class Agentao implements AsyncDisposable {
  readonly #resolved: ResolvedOptions;
  readonly #configuration: Configuration | undefined;
  readonly #lifetime = new AbortController();
  #assembled: Lifecycle | undefined;
  #busy: Promise<unknown> | undefined;
  #closing: Promise<void> | undefined;
  #lastTurn: TurnResult | undefined;

  /**
   * Checks the options. It reads no environment, home folder or configuration file, and starts nothing.
   * `configuration` is what {@linkcode buildFromEnvironment} has read; a host leaves it out.
   */
  constructor(options: AgentaoOptions, configuration?: Configuration) {
    this.#resolved = resolveOptions(options, configuration);
    this.#configuration = configuration;
  }

  /** The agent is assembled on first need, so that the constructor reads nothing. */
  get #lifecycle(): Lifecycle {
    if (this.#assembled) return this.#assembled;
    const { workingDirectory, environment, warnings } = this.#resolved;
    const configuration = this.#configuration ?? configurationWithoutFiles(workingDirectory, environment(), warnings);
    return this.#assembled = new Lifecycle(this.#resolved, assemble(this.#resolved, configuration));
  }

  get #parts(): AgentParts {
    return this.#lifecycle.parts;
  }

  /** Adds extensions, an approval strategy or `askUser` that need the agent itself. Call it before the agent starts. */
  attach({ approval, askUser, extensions = [] }: AttachOptions): void {
    if (this.#lifecycle.hasBegun) throw invalidInput("The agent has already started, so nothing can be attached to it");
    const { options } = this.#resolved;
    options.extensions = [...options.extensions ?? [], ...extensions];
    if (approval) {
      this.#parts.pipeline.approval = approval;
      this.#parts.permissions.markAttended();
    }
    if (askUser) this.#parts.pipeline.askUser = askUser;
  }

  /** Takes a turn and gives its answer. If there is none, it rejects with an {@linkcode AgentaoError} that says why. */
  async chat(message: string, options?: ChatOptions): Promise<string> {
    const { text, error } = await this.runTurn(message, options);
    if (error) throw new AgentaoError(error);
    return text;
  }

  /** Takes a turn and says how it went, however it ended. It rejects only if the turn could not begin. */
  runTurn(message: string, { signal, images, maxIterations }: ChatOptions = {}): Promise<TurnResult> {
    return this.#exclusively(signal, async (signal) => {
      // A turn cancelled this early is reported like any other.
      await this.start({ signal }).catch((error) => signal.aborted || Promise.reject(error));
      const { session, turns } = this.#lifecycle;
      return this.#lastTurn = await turns.main(session, { prompt: message, images }, signal, maxIterations);
    });
  }

  /** Loads plugins, skills and sub-agents, and connects to MCP servers. The first turn does this by itself. */
  async start({ signal }: { signal?: AbortSignal } = {}): Promise<Features> {
    return await this.#lifecycle.start(this.#lifetime.signal, this.#untilClosed(signal));
  }

  /** Opens the session, with its replay and traces, and starts no process. A turn or a command does this by itself. */
  async open(): Promise<void> {
    await this.#lifecycle.prepare();
  }

  /** How the last turn went. */
  get lastTurn(): TurnResult | undefined {
    return this.#lastTurn;
  }

  /** A real path, which never changes. */
  get workingDirectory(): string {
    return this.#resolved.workingDirectory;
  }

  /** The id of the present session. */
  get sessionId(): string {
    return this.#resolved.events.sessionId;
  }

  /** The messages that the model would get next. */
  get history(): readonly Message[] {
    return [...this.#lifecycle.session.conversation.messages];
  }

  /** Adds to the history without asking the model. */
  addMessage(role: "user" | "assistant", text: string): void {
    this.#requireIdle();
    const { conversation } = this.#lifecycle.session;
    const content = this.#resolved.redactor.mask(text);
    conversation.append(role === "user" ? { role, content } : { role, content, toolCalls: [] });
  }

  /** Begins a new session, without history, active skills or todos. The old one stays stored. */
  clearHistory(): Promise<void> {
    return this.#exclusively(undefined, () => this.#lifecycle.switchSession());
  }

  /** Continues a stored session, by `latest` or by its id, under the present model and policy. */
  resume(selector: string): Promise<void> {
    return this.#exclusively(undefined, () => this.#lifecycle.resume(selector));
  }

  /** Summarises the older history now, and says whether that made it smaller. */
  compact({ signal }: { signal?: AbortSignal } = {}): Promise<boolean> {
    return this.#exclusively(signal, async (signal) => {
      await this.start({ signal });
      return await this.#lifecycle.turns.compact(this.#lifecycle.session, signal);
    });
  }

  /** Puts one question to the model, with no tools and outside the history. */
  askAside(
    { instructions, prompt, signal }: { instructions: string; prompt: string; signal?: AbortSignal },
  ): Promise<string> {
    return this.#exclusively(signal, async (signal) => {
      const task = { name: "aside", instructions, prompt, tools: () => [], maxIterations: 1, background: true, signal };
      const { text, error } = await this.#lifecycle.turns.child(task);
      if (error) throw new AgentaoError(error);
      return text;
    });
  }

  /** An estimate of how full the model's window is. */
  get context(): { usedTokens: number; maxTokens: number } {
    const { conversation, system = "" } = this.#lifecycle.session;
    return { usedTokens: conversation.tokens + estimateTokens(system), maxTokens: this.#resolved.window.tokens };
  }

  /** Sets the size of the model's window, from the next turn on. */
  setMaxContextTokens(tokens: number): void {
    this.#resolved.window = new ContextWindow(tokens);
  }

  /** The model in use, and its settings. */
  get model(): ModelInfo {
    return this.#resolved.models.info;
  }

  /** Changes the model or its settings. With another `provider` or `baseUrl`, nothing of the old settings is kept. */
  setModel(change: string | Partial<ModelSettings>): void {
    this.#requireIdle();
    const before = this.model;
    this.#resolved.models.change(typeof change === "string" ? { model: change } : change);
    const { model, baseUrl } = this.model;
    const urlChanged = baseUrl !== before.baseUrl;
    if (model === before.model && !urlChanged) return;
    this.#resolved.window = this.#resolved.window.forAnotherModel();
    this.#lifecycle.session.saveState({ model });
    this.#resolved.events.emit({
      type: "model_changed",
      old_model: before.model,
      new_model: model,
      base_url_changed: urlChanged,
      cause: urlChanged ? "provider" : "model",
    });
  }

  /** The models that the endpoint lists. */
  async listAvailableModels({ signal }: { signal?: AbortSignal } = {}): Promise<string[]> {
    return await this.#resolved.models.client.listModels?.(this.#untilClosed(signal)) ?? [this.model.model];
  }

  /** The providers that the environment configures. */
  listProviders(): string[] {
    return this.#parts.configuration.providers();
  }

  /** Adds a tool, from the next turn on. */
  addTool(tool: Tool, { replace = false }: { replace?: boolean } = {}): void {
    this.#resolved.registry.add(tool, replace ? [] : this.listTools());
  }

  /** Removes a tool from the next turn on, and says whether there was one. */
  removeTool(name: string): boolean {
    const existed = this.listTools().some((tool) => tool.name === name);
    this.#resolved.registry.remove(name);
    return existed;
  }

  /** Every tool, whether or not the mode lets it be offered. Extensions' tools appear once the agent has started. */
  listTools(): Tool[] {
    return this.#resolved.registry.snapshot(this.#parts.providedTools)();
  }

  /** Those of the tools that the model would be offered now. */
  offeredTools(): Tool[] {
    return offerable(this.listTools(), this.#parts.pipeline, this.#resolved.models.client.model);
  }

  /** The mode in force, which a managed policy may have lowered. */
  get permissionMode(): PermissionMode {
    return this.#parts.permissions.mode;
  }

  /** Whether commands run without a rule. A managed policy may have forbidden it. */
  get auto(): boolean {
    return this.#parts.permissions.auto;
  }

  /** Changes the mode at once. That ends the commands that still run. */
  async setPermissionMode(mode: PermissionMode): Promise<void> {
    const previous = this.permissionMode;
    await this.#parts.permissions.setMode(mode);
    const current = this.permissionMode;
    if (current !== previous) this.#resolved.events.emit({ type: "permission_mode_changed", previous, current });
  }

  /** The sandbox's settings, which a managed policy may have narrowed. */
  get sandboxSettings(): SandboxSettings {
    return frozenCopy(this.#parts.permissions.sandbox.settings);
  }

  /** Changes `sandbox.network` at once. That ends the commands that still run. */
  async setSandboxNetwork(network: boolean | readonly string[]): Promise<void> {
    if (!networkSchema().safeParse(network).success) {
      throw invalidInput(`Expected true, false or a list of host or host:port, not ${JSON.stringify(network)}`);
    }
    await this.#parts.permissions.setNetwork(network);
  }

  /**
   * A warning for each rule that would fit none of these tools, or whose pattern cannot be used. Without names, it
   * goes by the tools that any agent may have, and passes over rules for MCP tools and sub-agents.
   */
  unmatchedRules(toolNames?: readonly string[]): string[] {
    const policy = this.#parts.permissions.policy();
    if (toolNames) return policy.unmatchedRules(toolNames, this.listTools());
    return policy.unmatchedRules([...BUILT_IN_TOOL_NAMES, ...PLAN_TOOL_NAMES], this.listTools(), ["mcp", "agent"]);
  }

  /** The mode, and the rules in the order in which they are tried. */
  activePermissions(): ActivePermissions {
    return frozenCopy(this.#parts.permissions.policy().describe());
  }

  /** The allow rules that come from remembered approvals. */
  get approvals(): readonly Rule[] {
    return frozenCopy(this.#parts.permissions.approvals);
  }

  /** What policy would say to a call, without running it or any hook. A `Tool` need not be one of the agent's. */
  async explain(tool: string | Tool, args: JsonObject = {}): Promise<Verdict> {
    const [name, tools] = typeof tool === "string" ? [tool, this.listTools()] : [tool.name, [tool]];
    const checked = await validateCall({ id: "", name, arguments: JSON.stringify(args) }, tools);
    if (!isValid(checked)) throw invalidInput(checked.problem);
    return frozenCopy(await this.#parts.permissions.policy().decide(checked.tool, checked.args));
  }

  /** What really confines the agent's tools on this machine, and what does not. */
  enforcement(): Promise<Enforcement> {
    return this.#parts.permissions.enforcement(this.#parts.pipeline.extensions());
  }

  /** Runs commands of the operator's own in the sandbox. */
  async runCommands(request: OperatorCommands): Promise<CommandReport[]> {
    const { runOperatorCommands } = await import("./operator_commands.ts");
    await this.#lifecycle.prepare();
    return await runOperatorCommands(this.#resolved, this.#parts.permissions, {
      ...request,
      signal: this.#untilClosed(request.signal),
    });
  }

  /** Runs programs of your own that only inspect the workspace, confined. Undefined where no command can run. */
  programRunner(): ProgramRunner | undefined {
    const { sandbox } = this.#parts.permissions;
    return !this.#resolved.options.filesystem && sandbox.canRunCommands() ? sandbox.programRunner() : undefined;
  }

  /** The commands' temp folder. It is made with the first command, and goes with the agent. */
  get tempDirectory(): string {
    return this.#parts.permissions.sandbox.tempDirectory;
  }

  /** Throws `sandbox_unavailable` unless commands can be confined here, or need not be. */
  requireCommands(): void {
    this.#parts.permissions.requireKernelSandbox();
  }

  /** Rejects with `invalid_spec` if a budget in USD needs a price that is not known. A turn checks this too. */
  async requirePrices(): Promise<void> {
    const { spending, limits, models } = this.#resolved;
    if (spending.child(limits).needsListPrices) await requireListPrices(models.client);
  }

  /** Ends all that the agent's commands left running, unless `keepProcesses` is set, and restores the control files. */
  async endProcesses(): Promise<void> {
    const { sandbox } = this.#parts.permissions;
    await sandbox.endProcesses();
    await sandbox.restoreControlFiles();
  }

  /** What `keepProcesses` has left running. Ask once the agent is closed. */
  async keptProcesses(): Promise<KeptProcess[]> {
    const found = await this.#parts.permissions.sandbox.keptProcesses();
    return found.map(({ pid, command }) => ({ pid, command: this.mask(command) }));
  }

  /** Runs the user's own change to these files under `.agentao`, so that the sandbox does not undo it. */
  changeControlFiles<T>(change: () => T | Promise<T>, paths: readonly string[]): Promise<T> {
    return this.#parts.permissions.sandbox.changeControlFiles(change, paths);
  }

  /** The files as the tools see them. */
  get files(): FileSystem {
    return this.#parts.pipeline.files;
  }

  /** Whether policy lets the contents of the file at this real path reach the model. */
  mayRead(realPath: string): boolean {
    return this.#parts.permissions.policy().mayRead(realPath);
  }

  /** Masks the secret values that the agent knows. */
  mask(text: string): string {
    return this.#parts.pipeline.redactor.mask(text);
  }

  /** The parts of the text that `mask` would replace. */
  findSecrets(text: string): string[] {
    return this.#parts.pipeline.redactor.find(text);
  }

  /** Calls the listener with each event, until the function that this returns is called. */
  subscribe(listener: EventListener): () => void {
    return this.#resolved.events.subscribe(listener);
  }

  /** Adds an event to this agent's stream, and so to its log, replay and traces. `candidate` names a try as its origin. */
  publish(event: EventBody | RunEvent, candidate?: number): void {
    this.#resolved.events.emit(event, candidate === undefined ? undefined : { candidate });
  }

  /** The events from now on, until the agent is closed. A reader 10,000 events behind loses the oldest. */
  events(): AsyncIterableIterator<RunEvent> {
    return this.#resolved.events.iterate();
  }

  /** Starts or ends the audit record. */
  setReplay(on: boolean): Promise<void> {
    return this.#lifecycle.setReplay(on);
  }

  /** The present audit record, or else the last one. */
  get replay(): ReplayInfo | undefined {
    return this.#parts.recorder.info;
  }

  /** The stores that the agent was given. */
  get storage(): Partial<Storage> {
    return this.#parts.storage;
  }

  /** The agent's memories, unless it has no store for them. */
  get memory(): Memory | undefined {
    return this.#parts.memory;
  }

  /** The model's task list. */
  get todos(): readonly Todo[] {
    return this.#parts.todoList.todos();
  }

  /** All that the agent has spent. */
  get usage(): Usage {
    return this.#resolved.spending.usage;
  }

  /** What a turn may spend, after a managed policy's ceilings. */
  get budget(): BudgetLimits {
    return this.#resolved.limits;
  }

  /** What the settings files say. Empty without {@linkcode buildFromEnvironment}. */
  get settings(): Settings {
    return this.#parts.configuration.settings;
  }

  /** The agent's folders, variables and project trust check, for a front end's own files and programs. */
  get surroundings(): OperatorContext {
    return this.#parts.configuration;
  }

  /** Every warning so far, each once. */
  get warnings(): string[] {
    return this.#resolved.warnings.all.map((warning) => this.#resolved.redactor.mask(warning));
  }

  /** Adds a warning of your own, for an extension to use. */
  warn(message: string): void {
    this.#resolved.warnings.add(message);
  }

  /**
   * Cancels the turn, and ends every process, Worker and connection that the agent started. `error` tells records and
   * traces that the work as a whole failed.
   */
  close({ error }: { error?: Failure } = {}): Promise<void> {
    return this.#closing ??= (async () => {
      this.#lifetime.abort(new AgentaoError({ type: "interrupted", message: "The agent was closed" }));
      await this.#busy?.catch(() => {});
      await this.#assembled?.close(error);
      this.#resolved.models.close();
      this.#resolved.events.close();
    })();
  }

  /** The same as `close`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #untilClosed(signal: AbortSignal | undefined): AbortSignal {
    if (this.#closing) throw invalidInput("The agent is closed");
    return signal ? AbortSignal.any([signal, this.#lifetime.signal]) : this.#lifetime.signal;
  }

  #requireIdle(): void {
    if (this.#busy) throw invalidInput("The agent is in the middle of a turn; wait for it or cancel it first");
  }

  async #exclusively<T>(signal: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.#requireIdle();
    const running = this.#busy = work(this.#untilClosed(signal));
    try {
      return await running;
    } finally {
      this.#busy = undefined;
    }
  }
}
