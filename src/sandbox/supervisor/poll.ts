import type { Kernel } from "../../os/system_calls.ts";

export const POLLIN = 1, POLLOUT = 4;

/** Returns a function that waits for `events` on the descriptors, and then gives the events of each. */
export function poller(kernel: Kernel, descriptors: readonly number[], events: number) {
  const entries = Int32Array.from(descriptors.flatMap((descriptor) => [descriptor, events]));
  const timeout = new BigInt64Array(2);
  /** `timeoutMs` is below a second. Without it, only an event or a signal ends the wait. */
  return (timeoutMs?: number): number[] => {
    timeout[1] = BigInt((timeoutMs ?? 0) * 1e6);
    const ready = kernel.call("ppoll", entries, descriptors.length, timeoutMs === undefined ? 0 : timeout, 0, 0);
    return descriptors.map((_, index) => ready > 0 ? (entries[2 * index + 1] ?? 0) >>> 16 : 0);
  };
}
