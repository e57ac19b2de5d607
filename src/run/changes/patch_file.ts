import { basename, dirname, join, relative, sep } from "node:path";
import type { Agentao } from "../../host/agentao.ts";
import { findCheckout } from "../../os/git/checkout.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { filePatch, type Side } from "./git_patch.ts";
import { bytesOf, type FileDifference, type FileState, HUGE_FILE_BYTES } from "./snapshot.ts";
import type { Spool } from "./spool.ts";

export type PatchRequest = {
  /** A real path from before the model ran. */
  path: string;
  root: string;
  differences: readonly FileDifference[];
  spool: Spool | undefined;
  agent: Pick<Agentao, "mask" | "warn">;
};

/** Writes the patch in one step. A symlink that the model put in its way is replaced or refused, never followed. */
export function writePatch(request: PatchRequest): void {
  const folder = dirname(request.path);
  if (resolveLinks(folder) !== folder) throw new Error(`${folder} has become a symlink during the run`);
  Deno.mkdirSync(folder, { recursive: true });
  const draft = join(folder, `.${basename(request.path)}.${crypto.randomUUID()}`);
  Deno.writeFileSync(draft, new Uint8Array(), { createNew: true });
  try {
    // Git reads a patch's paths from the top of the checkout, wherever in it the patch is applied.
    const prefix = relative(findCheckout(request.root)?.top ?? request.root, request.root).replaceAll(sep, "/");
    for (const difference of request.differences) {
      const part = partFor(difference, prefix ? `${prefix}/${difference.path}` : difference.path, request);
      if (part) Deno.writeFileSync(draft, part, { append: true });
    }
    Deno.renameSync(draft, request.path);
  } catch (error) {
    Deno.removeSync(draft);
    throw error;
  }
}

function partFor(
  { path, before, after }: FileDifference,
  name: string,
  { root, spool, agent }: PatchRequest,
): Uint8Array | void {
  const leaveOut = (why: string) => agent.warn(`The patch leaves out ${path}: ${why}`);
  const unread = [before, after].find((state) => state && !state.id);
  if (unread) {
    return leaveOut(unread.size > HUGE_FILE_BYTES ? `it is larger than ${HUGE_FILE_BYTES} bytes` : "it cannot be read");
  }

  const side = ({ mode, id }: FileState, bytes: Uint8Array | undefined): Side => ({ mode, id: id!, bytes });
  const fresh = after && side(after, bytesOf(join(root, path), after.mode));
  const old = before &&
    side(before, before.length === undefined ? undefined : spool?.read(before.offset!, before.length));
  const part = filePatch(name, old, fresh);
  // Masking would make the patch wrong, and a patch is passed on to people and machines that must not get the secret.
  const shown = `${name}\n${new TextDecoder().decode(part.isBinary ? fresh?.bytes : part.bytes)}`;
  return agent.mask(shown) === shown ? part.bytes : leaveOut("its diff holds a secret");
}
