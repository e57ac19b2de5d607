import { type Contents, isSameContents } from "../../run/changes/contents.ts";
import type { CheckedOut } from "../../run/changes/stores/tree_store.ts";

/** What one tool call did to one file. A side is absent where there was no file. */
export type Edit = {
  /** From the workspace, with forward slashes. It is absolute for a file elsewhere. */
  path: string;
  before?: CheckedOut;
  after?: CheckedOut;
  /** `after` without git's conversions, such as of line endings. The call may have written either form. */
  afterUnconverted?: Contents;
  /** Why the edit cannot be taken back. Its sides then mean nothing. */
  obstacle?: string;
  /** It was found by comparing the workspace, so it could also be what somebody else wrote while the call ran. */
  isInferred: boolean;
  /** When the call began, by the clock that dates files. */
  startedMs: number;
};

/** The edits of one call. Their contents are read only if they are asked for. */
export type CallEdits = () => Promise<Edit[]>;

/** The calls are read one after another, since they share a store. */
export async function editsOf(calls: readonly CallEdits[]): Promise<Edit[]> {
  return (await Array.fromAsync(calls, (edits) => edits())).flat();
}

/** Permissions count as git counts them: by whether the owner may run the file. */
export function isSameFile(one: CheckedOut | undefined, other: CheckedOut | undefined): boolean {
  if (!one || !other) return one === other;
  return typeOf(one) === typeOf(other) && isSameContents(one.contents, other.contents);
}

export function typeOf({ permissions }: CheckedOut): "symlink" | "executable" | "plain" {
  return permissions === undefined ? "symlink" : permissions & 0o100 ? "executable" : "plain";
}
