import type { Kernel } from "../../os/system_calls.ts";

const CLOSE_RANGE_CLOEXEC = 4, F_SETFD = 2, FD_CLOEXEC = 1;
const AFTER_STDERR = 3, HIGHEST_DESCRIPTOR = 0xffffffff, USUAL_DESCRIPTOR_LIMIT = 1024;

/** Access is checked only when a file is opened, so commands must not inherit one that our own parent left open. */
export function withholdInheritedFiles(kernel: Kernel): void {
  if (kernel.call("close_range", AFTER_STDERR, HIGHEST_DESCRIPTOR, CLOSE_RANGE_CLOEXEC) === 0) return;
  // That call is from Linux 5.11, and kernels without Landlock are often older.
  for (let descriptor = AFTER_STDERR; descriptor < USUAL_DESCRIPTOR_LIMIT; descriptor++) {
    kernel.call("fcntl", descriptor, F_SETFD, FD_CLOEXEC);
  }
}
