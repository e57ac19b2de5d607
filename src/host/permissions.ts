import type { Environment } from "../base/json.ts";
import { type Configuration, mergeSandboxSettings } from "../config/configuration.ts";
import { limitAuto, limitModeAndSandbox } from "../config/managed.ts";
import { withoutKey } from "../config/secrets.ts";
import { AgentaoError, invalidInput, messageOf } from "../core/errors.ts";
import type { Extension } from "../core/extension.ts";
import type { Places } from "../core/places.ts";
import {
  type Enforcement,
  PERMISSION_MODES,
  type PermissionMode,
  type Policy,
  type Rule,
  type RuleSet,
  type SandboxSettings,
} from "../core/ports/permissions.ts";
import { commandsAllowedBy, createPolicy, runsCommands } from "../policy/policy.ts";
import type { ApprovalStore } from "../records/approvals.ts";
import { createSandbox, type Sandbox } from "../sandbox/sandbox.ts";
import { resolveCommandVariables } from "./command_variables.ts";
import type { AgentaoOptions } from "./options.ts";

const NO_KERNEL_SANDBOX = "This machine has no kernel sandbox, so commands cannot be confined. " +
  "To run them under the other layers only, set sandbox.required: false";
const AUTO_NEEDS_KERNEL = "auto leaves safety to the kernel sandbox, and this machine has none. " +
  "Without auto, allow rules and sandbox.required: false let chosen commands run";

/** Keeps the policy and the sandbox in step with each other as the mode and the approvals change. */
export class Permissions {
  readonly sandbox: Sandbox;
  readonly auto: boolean;
  readonly #places: Places;
  readonly #configuration: Configuration;
  readonly #options: AgentaoOptions;
  readonly #ruleSets: readonly RuleSet[];
  readonly #approvals: Rule[] = [];
  #approvalStore: ApprovalStore | undefined;
  #mode: PermissionMode;
  #settings: SandboxSettings;
  #isAttended: boolean;
  #policy: Policy | undefined;

  constructor(places: Places, configuration: Configuration, options: AgentaoOptions) {
    const { warn } = configuration;
    this.#places = places;
    this.#configuration = configuration;
    this.#options = options;
    this.#isAttended = options.approval !== undefined;
    this.auto = limitAuto(configuration.managed, options.auto ?? false, warn);
    this.#ruleSets = [...configuration.ruleSets, ...ownRules(options)];
    const environment = withoutKey(configuration.childEnvironment, options.apiKey);
    const requestedMode = startingMode(options, configuration.settings.mode);
    const { mode, settings } = this.#clamped(requestedMode, mergeSandboxSettings(configuration, options.sandbox));
    this.#mode = mode;
    this.#settings = settings;
    const { env, keepProcesses: keepsProcesses } = options;
    const addedVariables = env && {
      names: Object.keys(env),
      resolve: (inherited: Environment) => resolveCommandVariables(env, inherited, configuration),
    };
    const commands = this.#commands();
    this.sandbox = createSandbox({
      places,
      mode,
      commands,
      settings,
      environment,
      addedVariables,
      keepsProcesses,
      warn,
    });
  }

  get mode(): PermissionMode {
    return this.#mode;
  }

  /** The policy in force, or as it would be with these approvals added. */
  policy(approvals?: readonly Rule[]): Policy {
    return approvals ? this.#withApprovals(approvals) : this.#policy ??= this.#withApprovals([]);
  }

  /** Notes that somebody can approve calls from now on. */
  markAttended(): void {
    this.#isAttended = true;
    this.#policy = undefined;
  }

  async setMode(mode: PermissionMode): Promise<void> {
    this.#mode = this.#clamped(mode, this.#settings).mode;
    await this.#reconfigure();
  }

  async setNetwork(network: SandboxSettings["network"]): Promise<void> {
    this.#settings = this.#clamped(this.#mode, { ...this.#settings, network }).settings;
    await this.#reconfigure();
  }

  async hide(files: readonly string[]): Promise<void> {
    if (files.length === 0) return;
    this.#settings = { ...this.#settings, unreadable: [...this.#settings.unreadable ?? [], ...files] };
    await this.#reconfigure();
  }

  /** Loads the stored approvals, and saves new ones there from now on. */
  async useApprovalStore(store: ApprovalStore): Promise<void> {
    this.#approvalStore = store;
    this.#approvals.push(...await store.list());
    if (this.#approvals.length > 0) this.#policy = undefined;
  }

  get approvals(): readonly Rule[] {
    return this.#approvals;
  }

  async remember(approval: Rule): Promise<void> {
    this.#approvals.push(approval);
    this.#policy = undefined;
    await this.#approvalStore?.add(approval).catch((error) =>
      this.#configuration.warn(
        `The approval holds for this session only, since it could not be saved: ${messageOf(error)}`,
      )
    );
  }

  /** Where commands cannot be confined, fails a run whose own rules allow them. Any other run gets no shell. */
  checkKernelSandbox(): void {
    if (this.auto) this.requireKernelSandbox();
    if (!this.#options.shell && !this.#options.filesystem) this.sandbox.requireUnreadableHidden();
    if (this.#options.filesystem || this.#whyNoShell() === undefined) return;
    const own = this.#ruleSets.filter(({ origin }) => origin === "spec");
    if (commandsAllowedBy({ mode: this.#mode, ruleSets: own }) === "allowed") this.requireKernelSandbox();
    this.#configuration.warn(`No shell is offered. ${NO_KERNEL_SANDBOX}`);
  }

  /** Fails a run whose own host list cannot be opened here. A list from the settings only leads to a warning. */
  async checkHostList(): Promise<void> {
    const { sandbox, shell, filesystem } = this.#options;
    if (sandbox?.network && !shell && !filesystem) await this.sandbox.requireHostList();
  }

  requireKernelSandbox(): void {
    const message = this.#whyNoShell();
    if (message) throw new AgentaoError({ type: "sandbox_unavailable", message });
  }

  /** The sandbox's own report, with a gap added for each thing that runs outside the sandbox. */
  async enforcement(extensions: readonly Extension[]): Promise<Enforcement> {
    const enforcement = await this.sandbox.enforcement();
    const injected = (["filesystem", "shell", "extraTools"] as const).filter((name) => this.#options[name]);
    const outside = [
      ...extensions.flatMap((extension) => extension.runsOutsideSandbox?.() ?? []),
      { what: "The host's own", names: injected },
    ].filter(({ names }) => names.length > 0);
    const gaps = [
      ...enforcement.gaps,
      ...outside.map(({ what, names }) => `${what} run outside the sandbox: ${names.join(", ")}`),
    ];
    return { ...enforcement, ...this.#options.shell && { kernel: "none", network: "on" }, gaps };
  }

  /** A sandbox for the operator's own commands, which policy does not judge. The caller closes it. */
  operatorSandbox(stage: "setup" | "verify"): Sandbox {
    this.requireKernelSandbox();
    if (stage === "verify") return this.sandbox.derive({ mode: this.#mode, settings: this.#settings });
    const mode = this.#mode === "full-access" ? this.#mode : "workspace-write";
    return this.sandbox.derive(this.#clamped(mode, { ...this.#settings, network: true }));
  }

  /** Clamps the requested mode and sandbox settings to the managed limits. */
  #clamped(mode: PermissionMode, settings: SandboxSettings): { mode: PermissionMode; settings: SandboxSettings } {
    if (!PERMISSION_MODES.includes(mode)) {
      throw invalidInput(`The mode must be one of ${PERMISSION_MODES.join(", ")}, not "${mode}"`);
    }
    const { managed, warn } = this.#configuration;
    const limited = limitModeAndSandbox(managed, { mode, sandbox: settings }, warn);
    if (this.#options.keepProcesses && limited.mode !== "full-access") {
      const why = limited.mode === mode
        ? `so the mode cannot become ${mode}`
        : `which the managed policy (${managed?.path}) forbids`;
      throw invalidInput(`Keeping processes needs full-access, ${why}`);
    }
    // Under `auto` no rule stands in for the kernel, so its sandbox cannot be waived.
    const isWaived = this.auto && limited.sandbox.required === false;
    return { mode: limited.mode, settings: isWaived ? { ...limited.sandbox, required: true } : limited.sandbox };
  }

  #whyNoShell(): string | undefined {
    // The host confines its own shell.
    if (this.#options.shell) return undefined;
    // Our shell would work on the disk, while policy judged its paths by the host's files.
    if (this.#options.filesystem) return "This agent was given a file system but no shell, so it cannot run commands";
    if (this.sandbox.canRunCommands()) return undefined;
    return this.auto ? AUTO_NEEDS_KERNEL : NO_KERNEL_SANDBOX;
  }

  #reconfigure(): Promise<void> {
    this.#policy = undefined;
    return this.sandbox.reconfigure({ mode: this.#mode, commands: this.#commands(), settings: this.#settings });
  }

  #commands(): Policy["commands"] {
    const { allowedCommands } = this.#options;
    return commandsAllowedBy({ mode: this.#mode, auto: this.auto, ruleSets: this.#ruleSets, allowedCommands });
  }

  #withApprovals(more: readonly Rule[]): Policy {
    const rules = [...this.#approvals, ...more].map((rule) => ({ ...rule, action: "allow" }));
    const approvals: RuleSet[] = rules.length > 0 ? [{ origin: "approval", source: "approvals", rules }] : [];
    const { hardline, filesystem: hostFiles } = this.#options;
    const files = () => hostFiles ?? this.sandbox.files;
    const policy = createPolicy({
      mode: this.#mode,
      auto: this.auto,
      attended: this.#isAttended,
      allowedCommands: this.#options.allowedCommands,
      ruleSets: [...this.#ruleSets, ...approvals],
      places: this.#places,
      sandbox: this.#settings,
      tempDirectory: this.sandbox.tempDirectory,
      realPath: (path) => files().realPath(path),
      hiddenPaths: hostFiles ? undefined : () => this.sandbox.hiddenPaths(),
      listDir: (path) => files().listDir(path),
      stat: (path) => files().stat(path),
      hardline,
      variableNames: Object.keys(this.#options.env ?? {}),
    });
    const obstacle = this.#whyNoShell();
    return obstacle ? withoutShell(policy, obstacle) : policy;
  }
}

function startingMode(
  { permissionMode, savedMode }: AgentaoOptions,
  saved: PermissionMode | undefined,
): PermissionMode {
  const usual = "workspace-write";
  if (permissionMode || !savedMode || !saved) return permissionMode ?? usual;
  return savedMode === "any" || PERMISSION_MODES.indexOf(saved) < PERMISSION_MODES.indexOf(usual) ? saved : usual;
}

function ownRules({ permissions: { allow = [], deny = [] } = {} }: AgentaoOptions): RuleSet[] {
  const rules = [
    ...deny.map((rule) => ({ ...rule, action: "deny" })),
    ...allow.map((rule) => ({ ...rule, action: "allow" })),
  ];
  return rules.length > 0 ? [{ origin: "spec", source: "injected:run-spec", rules }] : [];
}

function withoutShell(policy: Policy, explanation: string): Policy {
  return {
    ...policy,
    offers: (tool, canAsk) => !runsCommands(tool) && policy.offers(tool, canAsk),
    async decide(tool, args) {
      const verdict = await policy.decide(tool, args);
      if (!runsCommands(tool) || verdict.action === "deny") return verdict;
      return { action: "deny", reason: "sandbox-unavailable", explanation, harmless: false };
    },
  };
}
