import type { Environment } from "../base/json.ts";
import { once } from "../base/once.ts";
import { absolutePath, isWithin } from "../base/paths.ts";
import { AgentaoError, invalidInput, messageOf } from "../core/errors.ts";
import type { Places } from "../core/places.ts";
import type { FileSystem, KeptProcess, ProgramRunner, ShellExecutor } from "../core/ports/capabilities.ts";
import type { Enforcement, PermissionMode, Policy, SandboxSettings } from "../core/ports/permissions.ts";
import { tryLstat, unlessFailing } from "../os/files.ts";
import { type Checkout, findCheckout } from "../os/git/checkout.ts";
import { shellName } from "../os/process/process.ts";
import { resolveLinks } from "../os/real_paths.ts";
import type { AddedVariables, Cell } from "./host/cell.ts";
import { CellSlot } from "./host/cell_slot.ts";
import { checkDenoFlags, lacksFfi, missingFlag } from "./host/deno_flags.ts";
import { resolveInPrivateTmp } from "./host/mount_points.ts";
import { PrivateFolder } from "./host/private_folder.ts";
import { sandboxId } from "./plan/command_environment.ts";
import {
  allowedHosts,
  type Confinement,
  type ConfinementRequest,
  planConfinement,
  resolveWritableSetting,
} from "./plan/confinement.ts";
import { findExposedStore, hiddenPaths } from "./plan/credential_stores.ts";
import { type Machine, probeMachine } from "./plan/machine.ts";
import { SYSTEM_TMP } from "./plan/mounts.ts";
import { findUnreadableInWritable } from "./plan/unreadable.ts";
import { describeEnforcement, HOSTS_REFUSED, refusesHosts } from "./report/enforcement.ts";

export type SandboxOptions = {
  places: Places;
  mode: PermissionMode;
  commands: Policy["commands"];
  settings: SandboxSettings;
  /** Already without provider keys. */
  environment: Environment;
  /** They are for the model's and the operator's commands, and never for the programs that we run ourselves. */
  addedVariables?: AddedVariables;
  /** What the model's commands leave running is never ended. It needs `full-access`. */
  keepsProcesses?: boolean;
  warn(message: string): void;
};

/** The default files and shell of an agent. Nothing starts until it is needed. */
export type Sandbox = {
  readonly files: FileSystem;
  readonly shell: ShellExecutor;
  /** A real path. The folder is made with the first cell. */
  readonly tempDirectory: string;
  /** The real paths of the credential stores. It starts no cell. */
  hiddenPaths(): readonly string[];
  /** The `sandbox` block in force. */
  readonly settings: SandboxSettings;
  /** False in a confined mode on a machine with no kernel sandbox, unless `required` is false. */
  canRunCommands(): boolean;
  /** Makes every file operation and command wait for this work, which begins with the first cell. */
  beforeFirstUse(work: (signal: AbortSignal) => Promise<void>): void;
  /** Rejects if commands need the host list, and this machine cannot open it. It starts no cell. */
  requireHostList(): Promise<void>;
  /** Throws `sandbox_unavailable` if commands could read a path in `sandbox.unreadable`. It starts no cell. */
  requireUnreadableHidden(): void;
  /** Starts the cell in the background. Making its Worker blocks this thread for some milliseconds. */
  warmUp(): void;
  /** Reports what is enforced, without starting a cell. */
  enforcement(): Promise<Enforcement>;
  /** Ends the cell's processes. The temp folder, `files` and `shell` stay. */
  reconfigure(change: Pick<SandboxOptions, "mode" | "commands"> & { settings?: SandboxSettings }): Promise<void>;
  /**
   * Makes a sandbox for the operator's commands, such as `setup` and `verify`. Every command is allowed in it, and
   * the network setting applies in every mode. The caller closes it.
   */
  derive(change: Pick<SandboxOptions, "mode" | "settings">): Sandbox;
  /** Makes a read-only sandbox with a temp folder of its own, for programs such as git that we run ourselves. */
  programRunner(): ProgramRunner;
  restoreControlFiles(): Promise<void>;
  /** Runs the operator's change to these files under `.agentao`, so that it is not undone like a command's. */
  changeControlFiles<T>(change: () => T | Promise<T>, paths: readonly string[]): Promise<T>;
  endProcesses(): Promise<void>;
  /** What `keepsProcesses` has left running. Ask once the sandbox, and every one derived from it, is closed. */
  keptProcesses(): Promise<KeptProcess[]>;
  /** Ends the processes, restores the control files and removes the temp folder. */
  close(): Promise<void>;
};

/** What a derived sandbox shares with its parent. */
type Shared = {
  machine: Machine;
  folder: PrivateFolder;
  warned: Set<string>;
  hasDerived: boolean;
  prepare?(): Promise<void>;
  /** The checkout is looked up only once, because commands can rewrite `.git` to point anywhere. */
  located?: { checkout?: Checkout };
};

/** Whose commands a sandbox runs: the model's, the operator's, or our own. */
type Role = "agent" | "operator" | "programs";

export function createSandbox(options: SandboxOptions): Sandbox {
  const { environment } = options;
  const shared = {
    machine: probeMachine(environment),
    folder: new PrivateFolder(environment, options.places),
    warned: new Set<string>(),
    hasDerived: false,
  };
  return buildSandbox(shared, options, "agent");
}

function buildSandbox(
  shared: Shared,
  options: SandboxOptions,
  role: Role,
  olderCell?: () => Cell | undefined,
): Sandbox & Pick<ProgramRunner, "run"> {
  const { machine, folder, warned } = shared;
  const { places, environment, addedVariables } = options;
  let { mode, commands, settings } = options;
  const keepsProcesses = role === "agent" && options.keepsProcesses === true;
  const slot = new CellSlot(start, warn);
  const oncePrepared = async <T>(work: Promise<T>) => (await Promise.all([work, shared.prepare?.()]))[0];
  // Our own programs change nothing, so only their results have to wait.
  const cell = () => role === "programs" ? slot.cell() : oncePrepared(slot.cell());
  let hidden: string[] | undefined;
  const stores = () => hidden ??= hiddenPaths(places, settings);
  /** What `sandbox.unreadable` named when the cell started. A file that is made or replaced later needs a new mount. */
  let coveredAtStart: string | undefined;
  const closing = new AbortController();
  refuseExposingSetting(places, settings);

  function warn(message: string, topic = message): void {
    if (!warned.has(topic)) options.warn(message);
    warned.add(topic);
  }

  function canRunCommands(): boolean {
    if (mode === "full-access" || settings.required === false) return true;
    if (lacksFfi({ mode, settings })) throw missingFlag("--allow-ffi");
    return machine.kernel().backend.name !== "none";
  }

  async function plan() {
    const request: ConfinementRequest = {
      mode,
      runsCommands: canRunCommands() && commands !== "none",
      settings: role === "operator" || mode === "workspace-write" ? settings : { ...settings, network: false },
      forOperator: role !== "agent",
      isOffline: role === "programs",
    };
    const { checkout } = shared.located ??= { checkout: findCheckout(places.workingDirectory) };
    const context = { places, environment, machine, folder, checkout, stores };
    return { request, confinement: await planConfinement(request, context) };
  }

  async function start(predecessorsClosed: Promise<void>): Promise<Cell> {
    closing.signal.throwIfAborted();
    coveredAtStart = JSON.stringify(findUnreadable());
    const [{ request, confinement }, { Cell }] = await Promise.all([
      plan(),
      import("./host/cell.ts"),
      predecessorsClosed,
    ]);
    await checkDenoFlags(request, [folder.path, ...confinement.writable]);
    folder.make();
    // The kernel can grant access only to a path that exists.
    for (const path of confinement.writable) {
      if (!tryLstat(path)) unlessFailing(() => Deno.mkdirSync(path, { recursive: true }));
    }
    if (refusesHosts(confinement, request.settings)) warn(HOSTS_REFUSED);
    try {
      const cellOptions = {
        confinement,
        record: folder.record,
        settings: request.settings,
        environment,
        addedVariables,
        forOperator: request.forOperator,
        keepsProcesses,
        olderCell,
        warn,
      };
      return await Cell.start({ ...cellOptions, inspectsOnly: commands !== "allowed" }, closing.signal);
    } catch (error) {
      if (!(confinement.namespace || confinement.mounts) || closing.signal.aborted) throw error;
      giveUpNamespace(confinement, error);
      return await start(predecessorsClosed);
    }
  }

  /** Each of the two namespaces works without the other. */
  function giveUpNamespace({ namespace }: Confinement, error: unknown): void {
    if (!namespace || (error instanceof Error && error.cause instanceof Deno.errors.NotSupported)) {
      machine.giveUpMounts();
      return warn(`Commands get no mount namespace, and so no private /tmp. ${messageOf(error)}`);
    }
    machine.giveUpNamespaces();
    warn(`Commands get no loopback network, because a network namespace could not be set up: ${messageOf(error)}`);
  }

  const exposures = new WeakMap<Cell, string | undefined>();

  const findUnreadable = () => mode === "workspace-write" ? findUnreadableInWritable(places, settings) : [];

  function requireUnreadableHidden(): void {
    // The policy itself keeps inspection commands away from such a path.
    const [first] = commands === "allowed" && settings.required !== false ? findUnreadable() : [];
    if (!first || !machine.kernel().backend.exposesWritableFolders || machine.mountAccess()) return;
    throw unavailable(
      `${first.path} is in \`sandbox.unreadable\` and in a writable folder, where only a mount namespace can hide it, ` +
        "and this machine allows none. Move it out of that folder, or set `sandbox.required: false` to leave it readable",
    );
  }

  function requireConfinement(): void {
    if (!canRunCommands()) {
      throw unavailable("this machine has no kernel sandbox. Set `sandbox.required: false` to run them without one");
    }
    requireUnreadableHidden();
  }

  async function cellForCommands(): Promise<Cell> {
    requireConfinement();
    const current = await cell();
    // Starting the cell may have shown that the machine gives less than it seemed to.
    requireConfinement();
    if (current.confinement.mounts && JSON.stringify(findUnreadable()) !== coveredAtStart) {
      if (current === slot.ready) slot.retire();
      return await cellForCommands();
    }
    const { writable, backend, mode } = current.confinement;
    if (!exposures.has(current) && backend.exposesWritableFolders && mode === "workspace-write") {
      exposures.set(current, findExposedStore(writable, places, settings));
    }
    const exposed = exposures.get(current);
    if (exposed) {
      throw unavailable(
        `${exposed}. Work in a folder below it, move the store out of it, or add the store to \`sandbox.readable\``,
      );
    }
    try {
      await current.networkReady();
    } catch (error) {
      if (current === slot.ready) {
        // A broken pipe means that a command killed the holder. A new cell simply starts another.
        if (!(error instanceof Deno.errors.BrokenPipe)) giveUpNamespace(current.confinement, error);
        slot.retire();
      }
      return await cellForCommands();
    }
    return await hasSupervisor(current) ? current : await cellForCommands();
  }

  /** Starts the cell's supervisor if it needs one. If that fails, the cell is retired and the next gets none. */
  async function hasSupervisor(current: Cell): Promise<boolean> {
    try {
      await current.supervisorReady();
      return true;
    } catch (error) {
      if (current !== slot.ready) return false;
      machine.giveUpSupervisor();
      warn(`The sandbox goes on without its seccomp supervisor, which could not start: ${messageOf(error)}`);
      slot.retire();
      return false;
    }
  }

  /** Resolves symlinks, and finds what commands have written to their private /tmp. It needs no cell. */
  async function realPath(path: string): Promise<string> {
    const real = resolveLinks(path);
    if (mode === "full-access" || commands === "none" || !isWithin(real, SYSTEM_TMP)) return real;
    const kept = [places.workingDirectory, ...resolveWritableSetting(places, settings)];
    const inPrivateTmp = resolveInPrivateTmp(real, folder.tempDirectory, kept);
    return inPrivateTmp !== real && (await plan()).confinement.mounts?.privateTmp ? inPrivateTmp : real;
  }

  return {
    tempDirectory: folder.tempDirectory,
    hiddenPaths: stores,
    canRunCommands,
    requireUnreadableHidden,
    get settings() {
      return settings;
    },

    files: {
      realPath,
      stat: async (path) => (await cell()).channel.call("stat", path),
      readBytes: async (path, range, spare) => (await cell()).channel.call("readBytes", path, range, spare),
      writeBytes: async (path, data, how) =>
        (await cell()).channel.call("writeBytes", path, data, how?.append ?? false),
      splice: async (path, splices, seen) => (await cell()).channel.call("splice", path, splices, seen),
      move: async (from, to) => (await cell()).channel.call("move", from, to),
      remove: async (path) => (await cell()).channel.call("remove", path),
      listDir: async (path) => (await cell()).channel.call("listDir", path),
      async ripgrep(request) {
        const started = await cell();
        await folder.unpackRipgrep();
        return await started.search(request);
      },
    },

    shell: {
      get shellName() {
        return shellName(environment);
      },
      run: async (request) => (await cellForCommands()).run(request),
      runBackground: async (request) => (await cellForCommands()).runBackground(request),
      jobStatus: async (pid) => (await cell()).channel.call("jobStatus", pid),
    },

    beforeFirstUse(work) {
      shared.prepare = once(() => work(closing.signal));
    },

    async requireHostList() {
      if (allowedHosts(settings).length === 0 || settings.required === false || commands !== "allowed") return;
      const { request, confinement } = await plan();
      if (!refusesHosts(confinement, request.settings)) return;
      const message = `${HOSTS_REFUSED} \`sandbox.required: false\` runs commands with no network.`;
      throw new AgentaoError({ type: "sandbox_unavailable", message });
    },

    warmUp() {
      // What fails here fails again on first use, where it can be reported.
      shared.prepare?.().catch(() => {});
      slot.cell().then((started) => {
        if (commands !== "allowed") return;
        started.channel.notify("surveyControlFiles");
        return hasSupervisor(started);
      }, () => {});
    },

    async enforcement() {
      const { request, confinement } = await plan();
      return describeEnforcement(confinement, request.settings, {
        override: machine.override,
        hasOperatorCommands: shared.hasDerived,
      });
    },

    async reconfigure(change) {
      const snapshot = () => JSON.stringify([mode, commands, settings]);
      const before = snapshot();
      if (change.settings) refuseExposingSetting(places, change.settings);
      ({ mode, commands, settings = settings } = change);
      hidden = undefined;
      if (snapshot() !== before) await slot.retire();
    },

    derive(change) {
      shared.hasDerived = true;
      return buildSandbox(shared, { ...options, ...change, commands: "allowed" }, "operator", () => slot.ready);
    },

    programRunner() {
      const own = { ...shared, folder: new PrivateFolder(environment, options.places) };
      // Git has to read every file of the workspace, and shows the model none of them.
      const unreadable = settings.unreadable?.filter((path) =>
        !isWithin(absolutePath(path, places), places.workingDirectory)
      );
      const ownSettings = { readable: settings.readable, unreadable, required: !canRunCommands() };
      const { run, close } = buildSandbox(own, {
        ...options,
        mode: "read-only",
        commands: "allowed",
        settings: ownSettings,
        addedVariables: undefined,
      }, "programs");
      function scratchFolder(): string {
        own.folder.make();
        return own.folder.tempDirectory;
      }
      return { run, scratchFolder, [Symbol.asyncDispose]: close };
    },

    run: (request) => oncePrepared(cellForCommands().then((started) => started.runProgram(request))),

    restoreControlFiles: () => slot.ready?.watch.restoreControlFiles() ?? slot.retired,
    changeControlFiles(change, paths) {
      const { ready, retired } = slot;
      return ready && !ready.broken ? ready.watch.changeControlFiles(change, paths) : retired.then(change);
    },
    endProcesses: () => slot.ready?.endProcesses() ?? slot.retired,

    async keptProcesses() {
      if (!keepsProcesses) return [];
      return (await import("./host/kept_processes.ts")).findKeptProcesses(sandboxId({ privateFolder: folder.path }));
    },

    async close() {
      closing.abort(new Error("The sandbox is closed"));
      await slot.retire();
      if (role === "operator") return;
      try {
        folder.remove();
      } catch (error) {
        warn(`The temp folder ${folder.path} could not be removed: ${messageOf(error)}`);
      }
    },
  };
}

function unavailable(reason: string): AgentaoError {
  return new AgentaoError({ type: "sandbox_unavailable", message: `Commands cannot be confined: ${reason}.` });
}

function refuseExposingSetting(places: Places, settings: SandboxSettings): void {
  const exposed = settings.writable?.length &&
    findExposedStore(resolveWritableSetting(places, settings), places, settings);
  if (!exposed) return;
  throw invalidInput(
    `sandbox.writable: ${exposed}. Name a narrower folder, or add the store to sandbox.readable.`,
  );
}
