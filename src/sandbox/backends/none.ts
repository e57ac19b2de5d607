import type { Backend } from "./backend.ts";

/** For full-access mode and machines with no kernel sandbox. A confined mode on Linux still filters system calls. */
export const none: Backend = {
  probe: () => ({}),

  listGaps({ runsCommands, seccomp }) {
    if (!runsCommands) return [];
    return [
      "No kernel sandbox: commands can read and write all that this user can, credential stores and key files included, " +
      `and send signals to other processes${seccomp ? "" : ", and open any socket"}.`,
    ];
  },
};
