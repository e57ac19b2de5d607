// What a machine gives, in plain words, for `doctor`.
import type { Machine } from "../plan/machine.ts";

/** It describes `workspace-write` with default settings. */
export async function summarizeMachine(machine: Machine): Promise<Record<string, string>> {
  const { name, version } = machine.kernel().backend;
  if (name === "none") {
    return { sandbox: "None. Commands run only in full-access mode, or unconfined with `sandbox.required: false`." };
  }
  const files = "Commands write only in the workspace and a temp folder, and cannot read credential stores.";
  if (name === "seatbelt") {
    const network = "None, not even localhost, and a host list opens nothing.";
    return { sandbox: "Seatbelt, the sandbox of macOS.", files, network };
  }

  const hasMounts = machine.mountAccess() !== undefined;
  const hasOwnNetwork = await machine.namespace({ withMounts: hasMounts }) !== undefined;
  const hasSupervisor = name === "landlock" && machine.canSupervise();
  return {
    sandbox: name === "mounts"
      ? "Namespaces, mounts and seccomp, since this kernel has no Landlock."
      : `Landlock (ABI ${version}) and seccomp, ${hasMounts || hasOwnNetwork ? "with" : "without"} namespaces.`,
    files,
    attributes: hasMounts || hasSupervisor
      ? "Commands cannot change modes, owners or times elsewhere."
      : "Commands can change the mode, owner and times of any file where this user may.",
    network: hasOwnNetwork
      ? "Commands have a localhost of their own. A host list opens just those hosts and ports."
      : hasSupervisor
      ? "Commands reach each other on localhost, by TCP only, on ports shared with this machine. A host list opens just " +
        "those hosts and ports."
      : "None, not even localhost, and a host list opens nothing.",
    tmp: hasMounts ? "Commands have a private /tmp." : "Commands can write to $TMPDIR, but not to /tmp itself.",
    workspace: hasMounts
      ? "`sandbox.unreadable` can hide files in it. Git hooks are locked, and other control files are restored."
      : "Nothing in it can be hidden from commands. Git hooks and other control files are restored after each one.",
  };
}
