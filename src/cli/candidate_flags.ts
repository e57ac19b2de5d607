// The flags for several tries, which `run` and `batch` share.
import { withoutUnset } from "../base/json.ts";
import type { SpecOverrides } from "../run/spec/types.ts";
import { UsageError } from "../views/arguments.ts";
import type { FlagValues } from "./command.ts";

export const CANDIDATE_FLAGS = {
  candidates: { value: "N", help: "Try up to N times from the same base, until the checks pass" },
  escalate: { value: "MODEL", help: "Make the last try with this model" },
} as const;

export function candidateOverrides(
  { candidates, escalate }: FlagValues<typeof CANDIDATE_FLAGS>,
): SpecOverrides["candidates"] {
  if (candidates === undefined && escalate === undefined) return undefined;
  if (candidates !== undefined && !/^\d+$/.test(candidates)) {
    throw new UsageError(`--candidates must be a whole number, not "${candidates}"`);
  }
  if (escalate?.trim() === "") throw new UsageError("--escalate needs a value (MODEL)");
  return withoutUnset({ count: candidates === undefined ? undefined : Number(candidates), escalate });
}
