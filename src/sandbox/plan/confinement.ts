// One plan says what a cell may do. The cell applies it, and the report of what was enforced is read from it.
import type { Environment } from "../../base/json.ts";
import { absolutePath, isWithin } from "../../base/paths.ts";
import type { Places } from "../../core/places.ts";
import type { Enforcement, PermissionMode, SandboxSettings } from "../../core/ports/permissions.ts";
import type { Checkout } from "../../os/git/checkout.ts";
import { globalConfigPaths } from "../../os/git/config_file.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import type { PrivateFolder } from "../host/private_folder.ts";
import type { KernelSupport, Machine, NamespaceKind } from "./machine.ts";
import { type Layer, type MountPlan, planMounts } from "./mounts.ts";

/** What the caller asks for. The plan combines it with what the machine can enforce. */
export type ConfinementRequest = {
  mode: PermissionMode;
  runsCommands: boolean;
  settings: SandboxSettings;
  /** Whether the commands come from the operator (`setup`, `verify`) and not from the model. */
  forOperator: boolean;
  /** The commands need no loopback network either, which saves a namespace or a supervisor. */
  isOffline?: boolean;
  /** Other contents to show at some paths. The plan has them only if it has `mounts`. */
  layers?: readonly Layer[];
};

/** The plan. It is plain data, which is sent to the cell. All paths are real. */
export type Confinement = KernelSupport & {
  mode: PermissionMode;
  runsCommands: boolean;
  workspace: string;
  home?: string;
  /** Where the user or the machine may have settings for git. These paths may lead through symlinks. */
  globalGitConfigs: string[];
  checkout?: Checkout;
  privateFolder: string;
  tempDirectory: string;
  ripgrep: string;
  /** Ignored in `full-access`, where everything is writable. */
  writable: string[];
  hidden: string[];
  /** Whether commands may use /dev/shm. */
  sharedMemory: boolean;
  network: Enforcement["network"];
  /** How the commands get their network namespace, if they have one. */
  namespace?: NamespaceKind;
  /** What the commands see in their mount namespace, if they have one. */
  mounts?: MountPlan;
  /** Whether Unix sockets outside the writable folders are open. */
  unixSockets: boolean;
  /** Commands cannot change any file's mode, owner or times. That breaks builds, so only read-only modes set it. */
  keepsAttributes: boolean;
  /** Which of the commands' calls the supervisor makes for them, and whether this machine could run one. */
  supervised: { sockets: boolean; attributes: boolean; isPossible: boolean };
};

export async function planConfinement(
  { mode, runsCommands, settings, forOperator, isOffline, layers }: ConfinementRequest,
  { places, environment, machine, folder, checkout, stores }: {
    places: Places;
    environment: Environment;
    machine: Machine;
    folder: PrivateFolder;
    checkout?: Checkout;
    stores(): string[];
  },
): Promise<Confinement> {
  const support = machine.kernel();
  const workspace = places.workingDirectory;
  const confined = mode !== "full-access";
  const wantsNamespace = confined && runsCommands && settings.network !== true && !isOffline;
  const writable = mode === "workspace-write"
    ? [
      workspace,
      ...checkout?.gitFolders.filter((path) => !isWithin(path, workspace)) ?? [],
      ...resolveWritableSetting(places, settings),
    ]
    : [];
  const hidden = confined ? stores() : [];
  // A grant on /dev/shm would reach whatever of ours or the user's lies below it.
  const sharedMemory = runsCommands && ![workspace, folder.path, ...hidden].some((path) => path.startsWith("/dev/shm"));
  const { needsMounts = false } = support.backend;
  // Our own programs need nothing that mounts add to Landlock.
  const wantsMounts = confined && runsCommands && support.backend.name !== "none" && (needsMounts || !isOffline);
  const mountAccess = wantsMounts ? machine.mountAccess() : undefined;
  const mounts = mountAccess && planMounts({
    ...mountAccess,
    workspace,
    checkout,
    tempDirectory: folder.tempDirectory,
    writable: [folder.tempDirectory, ...writable, ...sharedMemory ? ["/dev/shm"] : []],
    hidden,
    layers,
    standsAlone: needsMounts,
    // A setup step that installs git hooks would fail, whereas undoing it afterwards harms nothing.
    locksControlFiles: !forOperator,
    wantsPrivateTmp: !isOffline,
    // Our own programs are trusted, and must not see the workspace through an overlay, which keeps what it has read.
    amendsGvisor: support.backend.onGvisor && !isOffline,
  });
  const namespace = wantsNamespace ? await machine.namespace({ withMounts: mounts !== undefined }) : undefined;
  const backend = needsMounts && !mounts ? { ...support.backend, confinesFileTools: false } : support.backend;
  const keepsAttributes = support.seccomp && !mounts && (mode === "read-only" || mode === "plan") && !forOperator;
  // The supervisor relies on Landlock to keep commands from its memory, and from other processes' descriptors.
  const isPossible = confined && support.backend.name === "landlock" && machine.canSupervise();
  // Read-only mounts keep attributes by themselves, and the supervisor would not see their paths as commands do.
  const maySupervise = isPossible && runsCommands && !isOffline && !mounts;
  const supervised = {
    sockets: maySupervise && wantsNamespace && !namespace,
    attributes: maySupervise && !keepsAttributes,
    isPossible,
  };

  function network(): Confinement["network"] {
    if (!confined) return "on";
    if (!runsCommands) return "off";
    if (namespace || supervised.sockets) return allowedHosts(settings).length > 0 ? "hosts" : "loopback";
    return settings.network !== true && (support.seccomp || support.backend.closesNetwork) ? "off" : "on";
  }

  return {
    ...support,
    backend: confined ? backend : { name: "none" },
    mode,
    runsCommands,
    workspace,
    home: places.home,
    globalGitConfigs: globalConfigPaths(places.home, environment),
    checkout,
    privateFolder: folder.path,
    tempDirectory: folder.tempDirectory,
    ripgrep: folder.ripgrep,
    writable: [folder.tempDirectory, ...writable],
    hidden,
    sharedMemory,
    network: network(),
    namespace,
    mounts,
    unixSockets: settings.unix_sockets === true,
    keepsAttributes,
    supervised,
  };
}

/** Whether the cell's Worker runs in a process of its own. See `../host/cell_process.ts`. */
export function hasOwnProcess({ mounts }: Confinement): boolean {
  return mounts !== undefined && mounts.access !== "thread";
}

export function isSupervised({ supervised }: Confinement): boolean {
  return supervised.sockets || supervised.attributes;
}

export function allowedHosts({ network }: SandboxSettings): readonly string[] {
  return typeof network === "object" ? network : [];
}

/** Resolves `sandbox.writable`. A path inside a writable folder is dropped, since it could be a planted symlink. */
export function resolveWritableSetting(places: Places, settings: SandboxSettings): string[] {
  const paths = (settings.writable ?? []).map((path) => absolutePath(path, places));
  const folders = [places.workingDirectory, ...paths];
  return paths.filter((path) => !folders.some((folder) => folder !== path && isWithin(path, folder))).map(resolveLinks);
}

/** The permissions of the cell's Worker. `ffi` is revoked as soon as the thread is locked. */
export function cellPermissions({ mode, writable, runsCommands, ripgrep, systemCalls }: Confinement) {
  return {
    read: true,
    write: mode === "full-access" || writable,
    run: runsCommands || [ripgrep],
    ffi: systemCalls,
    net: false,
    env: false,
    sys: false,
    import: false,
  };
}
