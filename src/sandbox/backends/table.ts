import type { Enforcement } from "../../core/ports/permissions.ts";
import type { Backend } from "./backend.ts";
import { landlock } from "./landlock.ts";
import { mounts } from "./mounts.ts";
import { none } from "./none.ts";
import { seatbelt } from "./seatbelt.ts";

/** A result reports this name as `enforcement.kernel`. */
export type BackendName = Enforcement["kernel"];

/** In order of preference: the first whose probe succeeds is used. */
export const BACKENDS: Record<BackendName, Backend> = {
  landlock,
  mounts,
  seatbelt,
  none,
};
