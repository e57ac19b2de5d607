import { join } from "node:path";
import { oneLine } from "../base/text.ts";
import { AgentaoError, messageOf } from "../core/errors.ts";
import type { Places } from "../core/places.ts";
import * as z from "../libs/zod.ts";
import { writePrivateText } from "../os/file_writes.ts";
import { unlessMissing } from "../os/files.ts";
import { readJsonFile } from "./documents/documents.ts";
import { type Fingerprint, fingerprintOf, sha256 } from "./fingerprint.ts";

export type TrustStatus =
  | { status: "trusted" | "untrusted" }
  | { status: "changed"; /** Relative paths that were added, changed or removed. */ changed: string[] };

/** Whether the project is as it was when the user trusted it. Without a record, no project file is read. */
export async function trustStatus(places: Places): Promise<TrustStatus> {
  if (places.agentaoHome === undefined) return { status: "untrusted" };
  const record = readJsonFile(await recordPath(places), z.object({ files: z.record(z.string(), z.string()) }));
  if (!record) return { status: "untrusted" };
  const now = await fingerprintOf(places.workingDirectory);
  const changed = Object.keys({ ...record.files, ...now }).filter((path) => record.files[path] !== now[path]).sort();
  return changed.length === 0 ? { status: "trusted" } : { status: "changed", changed };
}

/** Trusts the project as it is now, and gives the fingerprint of the files that this covers. */
export async function grantTrust(places: Places): Promise<Fingerprint> {
  const files = await fingerprintOf(places.workingDirectory);
  writePrivateText(
    await recordPath(places),
    `${JSON.stringify({ project: places.workingDirectory, files }, null, 2)}\n`,
  );
  return files;
}

/** Removes the project's trust record. False if it had none. */
export async function revokeTrust(places: Places): Promise<boolean> {
  const path = await recordPath(places);
  return unlessMissing(() => {
    Deno.removeSync(path);
    return true;
  }) ?? false;
}

/** Why the project is not trusted, or undefined if it is. Whatever cannot be checked is not trusted. */
export async function reasonToDistrust(places: Places): Promise<string | undefined> {
  try {
    const trust = await trustStatus(places);
    if (trust.status === "changed") return `${oneLine(trust.changed.join(", "), 200)} changed since you trusted it`;
    return trust.status === "trusted" ? undefined : "this project is not trusted";
  } catch (error) {
    return `its trust could not be checked (${messageOf(error)})`;
  }
}

/** Each project has its own record, so that runs in different projects never write the same file. */
async function recordPath({ agentaoHome, workingDirectory }: Places): Promise<string> {
  if (agentaoHome !== undefined) return join(agentaoHome, "trust", `${await sha256(workingDirectory)}.json`);
  const message = "There is no home folder to keep trust in; set HOME or AGENTAO_HOME, or pass --trust-project";
  throw new AgentaoError({ type: "runtime_error", message });
}
