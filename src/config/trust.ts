// Trust in a project is a record of the hashes of its files that can run commands. A change to one of them ends it.
import { basename, dirname, join, relative, resolve } from "node:path";
import { sha256 } from "../base/hash.ts";
import { isJsonObject } from "../base/json.ts";
import { isWithin } from "../base/paths.ts";
import { oneLine } from "../base/text.ts";
import { AgentaoError, invalidInput, messageOf } from "../core/errors.ts";
import type { Places } from "../core/places.ts";
import * as z from "../libs/zod.ts";
import { writePrivateText } from "../os/file_writes.ts";
import { readBytes, readText, unlessFailing, unlessMissing } from "../os/files.ts";
import { projectPath } from "../os/project_folder.ts";
import { existingRealPath } from "../os/real_paths.ts";
import { parseJsonDocument, readJsonFile } from "./documents/documents.ts";

/** Content hashes by path, relative to the project. */
export type Fingerprint = Record<string, string>;

/** The entries of `.agentao` that are used only in a trusted project. The mode in `settings.json` needs trust too. */
const NEEDS_TRUST = ["mcp.json", "acp.json", "plugins_config.json", "plugins"];

/** The names of the files, in `.agentao` or in a plugin, that hold command lines. */
const COMMAND_FILES = /^(\.?mcp|acp|hooks|plugin)\.json$/;

const MAX_ENTRIES = 50_000;
const MAX_BYTES = 256 * 1024 * 1024;

export type TrustStatus =
  | { status: "trusted" | "untrusted" }
  | { status: "changed"; /** Relative paths that were added, changed or removed. */ changed: string[] };

/** Whether the project is as it was when the user trusted it. Without a record, no project file is read. */
export async function trustStatus(places: Places): Promise<TrustStatus> {
  if (places.agentaoHome === undefined) return { status: "untrusted" };
  const record = readJsonFile(await recordPath(places), z.object({ files: z.record(z.string(), z.string()) }));
  if (!record) return { status: "untrusted" };
  const now = await fingerprintProject(places.workingDirectory);
  const changed = Object.keys({ ...record.files, ...now }).filter((path) => record.files[path] !== now[path]).sort();
  return changed.length === 0 ? { status: "trusted" } : { status: "changed", changed };
}

/** Trusts the project as it is now, and gives the fingerprint of the files that this covers. */
export async function grantTrust(places: Places): Promise<Fingerprint> {
  const files = await fingerprintProject(places.workingDirectory);
  const record = { project: places.workingDirectory, files };
  writePrivateText(await recordPath(places), `${JSON.stringify(record, null, 2)}\n`);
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

/**
 * Hashes every file that needs trust, and the project's files that their command lines name. Unlike `listTree`, it
 * follows symlinks, because the loaders do.
 */
export async function fingerprintProject(project: string): Promise<Fingerprint> {
  const hashes = new Map<string, string>();
  const visitedFolders = new Set<string>();
  const named = new Set<string>();
  let entries = 0;
  let bytes = 0;
  const relativeName = (path: string) => relative(project, path).replaceAll("\\", "/");

  async function visit(path: string): Promise<void> {
    if (++entries > MAX_ENTRIES) throw tooLarge(`${MAX_ENTRIES} files`);
    const real = existingRealPath(path);
    if (real === undefined) return;
    const name = relativeName(path);
    const { isDirectory, isFile, size } = Deno.statSync(real);
    if (isDirectory && !visitedFolders.has(real)) {
      visitedFolders.add(real);
      const children = Array.from(Deno.readDirSync(real), (entry) => entry.name).sort();
      for (const child of children) await visit(join(path, child));
    } else if (isFile) {
      if ((bytes += size) > MAX_BYTES) throw tooLarge(`${MAX_BYTES} bytes`);
      const content = readBytes(real, MAX_BYTES) ?? new Uint8Array();
      hashes.set(name, await sha256(content));
      if (COMMAND_FILES.test(basename(path))) {
        for (const file of findNamedFiles(content, path, project)) named.add(file);
      }
    } else {
      hashes.set(name, await sha256(`link to ${real}`));
    }
  }

  for (const name of NEEDS_TRUST) await visit(projectPath(project, name));
  for (const path of named) await visit(path);
  const settingsPath = projectPath(project, "settings.json");
  const mode = readSavedMode(settingsPath);
  if (mode !== undefined) hashes.set(relativeName(settingsPath), await sha256(mode));
  return Object.fromEntries(hashes);
}

/** `node tools/server.js` runs whatever that file holds, so it is covered too. What the file loads in turn is not. */
function findNamedFiles(content: Uint8Array, file: string, project: string): string[] {
  const text = new TextDecoder().decode(content);
  const words = text.split(/\\[nt"]|\$\{\w+\}"?\/?|\$\w+"?\/?|[\s"'`,;:=&|<>()[\]{}]+/);
  const paths = [...new Set([...text.split('"'), ...words])].slice(0, MAX_ENTRIES)
    .flatMap((word) => [project, dirname(file)].flatMap((base) => [resolve(base, word), join(base, word)]));
  return [...new Set(paths)].filter((path) =>
    isWithin(path, project) && unlessFailing(() => Deno.statSync(path).isFile)
  );
}

/** Only the mode counts, so that switching replay on or off does not revoke trust. */
function readSavedMode(path: string): string | undefined {
  const settings = parseJsonDocument(readText(path)?.trim() || "{}", path);
  return isJsonObject(settings) ? JSON.stringify(settings.mode) : undefined;
}

function tooLarge(limit: string): Error {
  return invalidInput(`The project's plugins and hooks hold more than ${limit}; pass --trust-project instead`);
}
