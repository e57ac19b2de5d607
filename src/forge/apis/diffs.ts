import { parsePatch } from "../../libs/diff.ts";
import { unlessFailing } from "../../os/files.ts";
import type { FileDiff } from "../forge.ts";

/** The hunks of one file's diff. One that the forge has cut short gives none, so no comment goes on its lines. */
export function hunksOf(diff: string): FileDiff["hunks"] {
  return unlessFailing(() => parsePatch(diff)[0]?.hunks) ?? [];
}

/** The files that a whole diff in git's form adds or changes. */
export function filesOf(diff: string): FileDiff[] {
  return diff.split(/(?<=\n)(?=diff --git )/).flatMap((part) => {
    const [file] = unlessFailing(() => parsePatch(part)) ?? [];
    if (!file?.newFileName?.startsWith("b/")) return [];
    const path = file.newFileName.slice(2);
    return { path, oldPath: file.oldFileName?.startsWith("a/") ? file.oldFileName.slice(2) : path, hunks: file.hunks };
  });
}
