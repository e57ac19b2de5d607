import { VARIABLE_NAME } from "../base/variables.ts";
import * as z from "../libs/zod.ts";

/** The sandbox uses these to keep a checkout's git settings from starting programs, and for its private temp folder. */
const RESERVED = /^(GIT_CONFIG_(COUNT|PARAMETERS|(KEY|VALUE)_\d+)|TMPDIR)$/i;

/** The name of a variable in `env`. */
export function variableNameSchema() {
  return z.string().check(
    z.regex(VARIABLE_NAME, "a variable's name is letters, digits and _, not starting with a digit"),
    z.refine((name) => !RESERVED.test(name), "is set by the sandbox, and cannot be changed"),
  );
}

/** The value of a variable in `env`. */
export function variableValueSchema() {
  return z.string().check(z.refine((value) => !value.includes("\0"), "holds a NUL character"));
}
