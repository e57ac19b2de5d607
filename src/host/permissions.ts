import type { Environment } from "../base/json.ts";
import { limitModeAndSandbox, type ManagedPolicy } from "../config/managed.ts";
import { AgentaoError, invalidInput, messageOf } from "../core/errors.ts";
import type { Places } from "../core/places.ts";
import type { FileSystem } from "../core/ports/capabilities.ts";
import {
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

export type PermissionOptions = {
  places: Places;
  mode: PermissionMode;
  ruleSets: readonly RuleSet[];
  settings: SandboxSettings;
  hardline?: boolean;
  managed?: ManagedPolicy;
  /** For commands, so without provider keys. */
  environment: Environment;
  /** The host's own files, where they take the place of the sandbox's. */
  hostFiles?: FileSystem;
  /** Commands go to a shell of the host's, which our sandbox does not confine. */
  hostShell: boolean;
  warn(message: string): void;
};

const NO_KERNEL_SANDBOX = "This machine has no kernel sandbox, so commands cannot be confined. " +
  "To run them under the other layers only, set sandbox.required: false";

/** Keeps the policy and the sandbox in step with each other as the mode and the approvals change. */
export class Permissions {
  readonly sandbox: Sandbox;
  readonly #options: PermissionOptions;
  readonly #approvals: Rule[] = [];
  #approvalStore: ApprovalStore | undefined;
  #mode: PermissionMode;
  #settings: SandboxSettings;
  #policy: Policy | undefined;

  constructor(options: PermissionOptions) {
    const { places, environment, warn } = options;
    this.#options = options;
    const { mode, settings } = this.#clamped(options.mode, options.settings);
    this.#mode = mode;
    this.#settings = settings;
    this.sandbox = createSandbox({ places, mode, commands: this.#commands(), settings, environment, warn });
  }

  get mode(): PermissionMode {
    return this.#mode;
  }

  /** The policy in force, or as it would be with these approvals added. */
  policy(approvals?: readonly Rule[]): Policy {
    return approvals ? this.#withApprovals(approvals) : this.#policy ??= this.#withApprovals([]);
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
      this.#options.warn(`The approval holds for this session only, since it could not be saved: ${messageOf(error)}`)
    );
  }

  /** Stops a run that counts on commands where none can run. Any other goes on without a shell. */
  checkKernelSandbox(): void {
    if (this.#options.hostFiles || this.#whyNoShell() === undefined) return;
    const own = this.#options.ruleSets.filter(({ origin }) => origin === "spec");
    if (commandsAllowedBy(this.#mode, own) === "allowed") this.requireKernelSandbox();
    this.#options.warn(`No shell is offered. ${NO_KERNEL_SANDBOX}`);
  }

  requireKernelSandbox(): void {
    const message = this.#whyNoShell();
    if (message) throw new AgentaoError({ type: "sandbox_unavailable", message });
  }

  /** A sandbox for the operator's own commands, which policy does not judge. The caller closes it. */
  operatorSandbox(installs: boolean): Sandbox {
    this.requireKernelSandbox();
    if (!installs) return this.sandbox.derive({ mode: this.#mode, settings: this.#settings });
    const mode = this.#mode === "full-access" ? this.#mode : "workspace-write";
    return this.sandbox.derive(this.#clamped(mode, { ...this.#settings, network: true }));
  }

  /** Clamps the requested mode and sandbox settings to the managed limits. */
  #clamped(mode: PermissionMode, settings: SandboxSettings): { mode: PermissionMode; settings: SandboxSettings } {
    if (!PERMISSION_MODES.includes(mode)) {
      throw invalidInput(`The mode must be one of ${PERMISSION_MODES.join(", ")}, not "${mode}"`);
    }
    const { managed, warn } = this.#options;
    const rights = limitModeAndSandbox(managed, { mode, sandbox: settings }, warn);
    return { mode: rights.mode, settings: rights.sandbox };
  }

  #whyNoShell(): string | undefined {
    if (this.#options.hostShell) return undefined;
    // Our shell would work on the disk, while policy judged its paths by the host's files.
    if (this.#options.hostFiles) return "This agent was given a file system but no shell, so it cannot run commands";
    return this.sandbox.canRunCommands() ? undefined : NO_KERNEL_SANDBOX;
  }

  #reconfigure(): Promise<void> {
    this.#policy = undefined;
    return this.sandbox.reconfigure({ mode: this.#mode, commands: this.#commands(), settings: this.#settings });
  }

  #commands(): Policy["commands"] {
    return commandsAllowedBy(this.#mode, this.#options.ruleSets);
  }

  #withApprovals(more: readonly Rule[]): Policy {
    const rules = [...this.#approvals, ...more].map((rule) => ({ ...rule, action: "allow" }));
    const approvals: RuleSet[] = rules.length > 0 ? [{ origin: "approval", source: "approvals", rules }] : [];
    const { places, ruleSets, hardline, hostFiles } = this.#options;
    const files = () => hostFiles ?? this.sandbox.files;
    const policy = createPolicy({
      mode: this.#mode,
      ruleSets: [...ruleSets, ...approvals],
      places,
      sandbox: this.#settings,
      tempDirectory: this.sandbox.tempDirectory,
      realPath: (path) => files().realPath(path),
      hiddenPaths: hostFiles ? undefined : () => this.sandbox.hiddenPaths(),
      listDir: (path) => files().listDir(path),
      stat: (path) => files().stat(path),
      hardline,
    });
    const obstacle = this.#whyNoShell();
    return obstacle ? withoutShell(policy, obstacle) : policy;
  }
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
