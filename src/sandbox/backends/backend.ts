// A back end is one way to confine commands' access to files. What all Linux back ends share is in `../linux`: the
// network namespace, the dropped capabilities and the seccomp filter.
import type { Kernel } from "../../os/system_calls.ts";
import type { Confinement } from "../plan/confinement.ts";
import type { MountAccess } from "../plan/mounts.ts";

/** What a probe may use. `kernel` is absent where Linux system calls cannot be made. */
export type ProbeContext = {
  kernel?: Kernel;
  seccomp: boolean;
  highestVersion: number;
  /** How a mount namespace can be had, if at all. Finding out may start a process. */
  mountAccess(): MountAccess | undefined;
};

/** What a back end can do on this machine. It is plain data, because it is sent to the cell as part of the plan. */
export type BackendFeatures = {
  /** The version of the kernel's interface. Only the back end itself interprets it. */
  version?: number;
  /** It confines the cell's own thread, and so the file tools as well as the commands. */
  confinesFileTools?: boolean;
  /** It confines files with the mount namespace alone, so that no command may run without one. */
  needsMounts?: boolean;
  /** The kernel is gVisor, which needs the mounts of `../linux/gvisor_mounts.ts`. */
  onGvisor?: boolean;
  /** It can close the network without a seccomp filter. */
  closesNetwork?: boolean;
  /** It can allow Unix sockets by path. Otherwise the seccomp filter refuses all of them. */
  confinesUnixSockets?: boolean;
  /** It misses truncation that needs no file opened for writing, so the seccomp filter must refuse that. */
  missesTruncation?: boolean;
  /** It cannot hide a path inside a writable folder, so commands are refused while a credential store is in one. */
  exposesWritableFolders?: boolean;
};

/** Selects the processes that descend from a cell's commands, including daemons that have left their group. */
export type ProcessFilter = (pids: readonly number[]) => number[];

/** How the sandbox may have made a command fail. The operator is warned once for each `topic`. */
export type FailureCause = { topic: string; cause: string; remedy: string };

/** The cell loads every back end too, so a back end may import no library. */
export type Backend = {
  /** Runs on the host. Returns undefined if the back end does not work on this machine. */
  probe(context: ProbeContext): BackendFeatures | undefined;
  /** Runs in a Linux cell, before it drops its capabilities. Confines the calling thread and its children for good. */
  restrictThread?(kernel: Kernel, confinement: Confinement): void;
  /** Runs in a Linux cell, once it is locked. Without it, a command's processes are known only by their group. */
  createProcessFilter?(kernel: Kernel, confinement: Confinement): ProcessFilter;
  /** Runs on the host. Returns the arguments to put before each command's own. */
  launcher?(confinement: Confinement): string[];
  /** What commands can still do, as sentences for `enforcement.gaps`. Setup and verify commands have their own cell. */
  listGaps?(confinement: Confinement, run: { hasOperatorCommands: boolean }): string[];
  /** Recognises, in a failed command's output, a failure that only this back end causes. */
  explainFailure?(output: string, confinement: Confinement): FailureCause | undefined;
};
