import { firstAndMore, headAndTail } from "../../base/text.ts";
import type { CommandReport } from "../../host/operator_commands.ts";

/** Why an attempt failed. */
export type Fault = {
  reason:
    | "command_failed"
    | "protected_files"
    | "outside_patch"
    | "checks_changed"
    | "no_changes"
    | "change_limit"
    | "incomplete_patch";
  /** One line. */
  summary: string;
  detail: string;
  /** For the operator alone, since the model cannot change the spec. */
  advice?: string;
};

const MAX_NAMED_PATHS = 20;

/** The model is sent a failure again with every later request, and can run the command itself to see the rest. */
const MAX_OUTPUT_CHARS = 12_000;

export function commandFault({ command, ending, output }: CommandReport): Fault {
  return { reason: "command_failed", summary: `"${command}" ${ending}`, detail: headAndTail(output, MAX_OUTPUT_CHARS) };
}

/** The first few, and how many more there are. */
export function listPaths(paths: readonly string[], separator = ", "): string {
  return firstAndMore(paths, MAX_NAMED_PATHS).join(separator);
}
