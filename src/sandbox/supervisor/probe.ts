import { tryReadText } from "../../os/files.ts";
import { addressOf, openKernel } from "../../os/system_calls.ts";
import { EFAULT, SECCOMP_FILTER_FLAG_NEW_LISTENER, SECCOMP_SET_MODE_FILTER } from "../linux/constants.ts";

/**
 * Whether a supervisor can work on this Linux machine, as far as that shows without starting one. What only a start
 * shows, such as another supervisor above this process, makes the sandbox fall back then.
 */
export function probeSupervisor(): boolean {
  using kernel = openKernel();
  // The kernel checks the flags before it finds that there is no filter to read.
  if (kernel.attempt("seccomp", SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, 0) !== -EFAULT) return false;
  // From this level on, Yama lets no parent read its children's memory.
  if (Number(tryReadText("/proc/sys/kernel/yama/ptrace_scope") ?? 0) >= 2) return false;
  // A container's own filter may refuse these two calls, and /proc may be missing or another namespace's.
  const vector = new BigUint64Array(2);
  vector.set([addressOf(vector), 1n]);
  if (kernel.call("process_vm_readv", Deno.pid, vector, 1, vector, 1, 0) !== 1) return false;
  if (kernel.attempt("openat2", 0, 0, 0, 24) !== -EFAULT) return false;
  const link = new Uint8Array(16);
  const length = kernel.call("readlinkat", 0, "/proc/self", link, link.length);
  return length > 0 && new TextDecoder().decode(link.subarray(0, length)) === `${Deno.pid}`;
}
