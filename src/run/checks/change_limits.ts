import type { Patch } from "../changes/patch/build_patch.ts";
import { matcherOf } from "../changes/selectors.ts";
import type { SpecChanges } from "../spec/types.ts";
import { type Fault, listPaths } from "./fault.ts";

/** The `changes` block in words, for the model. */
export function describeLimits({ required, within, max_files, max_lines }: SpecChanges): string[] {
  return [
    required && "The task needs a change to the files.",
    within && `Change files only under: ${within.join(", ")}`,
    max_files !== undefined && `Change at most ${max_files} files.`,
    max_lines !== undefined && `Add and remove at most ${max_lines} lines in all.`,
  ].filter((line) => typeof line === "string");
}

/** `patch` is needed only for `max_lines`. */
export function checkLimits(
  limits: SpecChanges,
  root: string,
  paths: readonly string[],
  patch?: Patch,
): Fault | undefined {
  const { required, within, max_files = Infinity, max_lines = Infinity } = limits;
  const overLimit = (summary: string, listed: readonly string[]): Fault => ({
    reason: "change_limit",
    summary,
    detail: listPaths(listed, "\n"),
  });
  if (required && paths.length === 0) {
    return { reason: "no_changes", summary: "no file was changed, and the task needs a change", detail: "" };
  }
  const isAllowed = within ? matcherOf(root, within) : () => true;
  const outside = paths.filter((path) => !isAllowed(path));
  if (outside.length > 0) return overLimit(`files outside ${within!.join(", ")} were changed`, outside);
  if (paths.length > max_files) {
    return overLimit(`${paths.length} files were changed, and the limit is ${max_files}`, paths);
  }
  if (patch && patch.changedLines > max_lines) {
    return overLimit(`${patch.changedLines} lines were added or removed, and the limit is ${max_lines}`, paths);
  }
}
