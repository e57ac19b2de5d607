// The back end for gVisor and for kernels without Landlock. The mount namespace of `../plan/mounts.ts` is all that
// confines files here: it is read-only but for the writable folders, and the hidden paths are covered.
import { systemProgram } from "../../os/process/process.ts";
import { isGvisor } from "../linux/mount_table.ts";
import type { Backend } from "./backend.ts";
import { withholdInheritedFiles } from "./inherited_files.ts";

export const mounts: Backend = {
  probe({ seccomp, mountAccess }) {
    // Without the filter, commands could reach the machine's Unix sockets, which a read-only mount leaves open.
    if (!seccomp || !mountAccess()) return undefined;
    return { needsMounts: true, onGvisor: isGvisor(), confinesFileTools: true, exposesWritableFolders: true };
  },

  launcher({ mounts }) {
    if (!mounts?.realIds) return [];
    const { user, group } = mounts.realIds;
    return [systemProgram("unshare"), `--map-user=${user}`, `--map-group=${group}`, "--"];
  },

  restrictThread(kernel, { runsCommands }) {
    if (runsCommands) withholdInheritedFiles(kernel);
  },

  listGaps({ runsCommands, mounts }) {
    if (!runsCommands) return [];
    const gaps = [
      "Without Landlock, the sandbox cannot stop signals to this user's other processes, Agentao included, nor writes " +
      "to a named pipe outside the writable folders.",
    ];
    if (mounts?.access === "thread") {
      gaps.push(
        "As root without Landlock, commands can change the mode of /dev/null and its like, and reach into those of " +
          "root's other processes that have no capabilities.",
      );
    }
    if (mounts?.amendsGvisor) {
      gaps.push(
        "Under gVisor, commands can read any process's memory map, and the variables of a process or thread that starts " +
          "after the sandbox. They can " +
          "empty a file that is a mount of its own, as /etc/hosts is in a container.",
      );
    }
    return gaps;
  },
};
