import { join } from "node:path";
import { tryReadText } from "../files.ts";
import { findCheckout, findGitFolder } from "./checkout.ts";

/**
 * A text that differs once another commit is checked out, read without git. Undefined outside a checkout. It is the
 * commit's id, unless the repository keeps its refs in a form that only git reads.
 */
export function headMark(folder: string): string | undefined {
  const { top, gitFolders: [common] = [] } = findCheckout(folder) ?? {};
  const own = top && findGitFolder(join(top, ".git"));
  if (!own || !common) return undefined;
  const head = tryReadText(join(own, "HEAD"))?.trim() ?? "";
  if (!head.startsWith("ref: ")) return head;
  const ref = head.slice("ref: ".length);
  const packed = () => tryReadText(join(common, "packed-refs"))?.split("\n").find((line) => line.endsWith(` ${ref}`));
  return (tryReadText(join(common, ref)) ?? packed()?.split(" ")[0] ??
    tryReadText(join(common, "reftable", "tables.list")) ?? head).trim();
}

/** The checked-out commit, where that can be told without git. */
export function headCommit(folder: string): string | undefined {
  return headMark(folder)?.match(/^[0-9a-f]{40,64}$/)?.[0];
}
