import { capabilityHeader, type Kernel, readCapabilities } from "../../os/system_calls.ts";

/** CHOWN, DAC_OVERRIDE and FOWNER: with these, root still works in a checkout that another user owns. */
const KEPT_CAPABILITIES = 0b1011;

/** Leaves the calling thread only the capabilities that commands have. */
export function dropCapabilities(kernel: Kernel): void {
  // An ordinary user has them only in a user namespace, and loses them anyway when it starts a program.
  const kept = kernel.call("geteuid") === 0 ? readCapabilities(kernel) & KEPT_CAPABILITIES : 0;
  kernel.demand("capset", capabilityHeader(), Uint32Array.of(kept, kept, 0, 0, 0, 0));
}
