// What `init ci` reads from the checkout, so that its files work as they are written.
import { join } from "node:path";
import { isJsonObject } from "../../base/json.ts";
import { parseDocument } from "../../config/documents/documents.ts";
import { tryReadDir, tryReadText, unlessFailing } from "../../os/files.ts";
import { parseGitConfig } from "../../os/git/config_file.ts";

/** The names of the workflows in these folders that run on a push or a pull request. */
export function findBuildWorkflows(top: string, folders: readonly string[]): string[] {
  const paths = folders.flatMap((folder) =>
    tryReadDir(join(top, folder)).filter(({ name }) => /\.ya?ml$/i.test(name)).map(({ name }) => `${folder}/${name}`)
  );
  return paths.sort().flatMap((path) => {
    const workflow = unlessFailing(() => parseDocument(tryReadText(join(top, path)) ?? "", path));
    if (!isJsonObject(workflow)) return [];
    const events = isJsonObject(workflow.on) ? Object.keys(workflow.on) : [workflow.on].flat();
    return events.includes("push") || events.includes("pull_request") ? String(workflow.name ?? path) : [];
  });
}

/** The user or organisation of the checkout's remotes, if they all have the same one. */
export function findOwner(gitFolder: string): string | undefined {
  const urls = parseGitConfig(tryReadText(join(gitFolder, "config")) ?? "").filter(({ name }) => name === "remote.url");
  // A path on this machine has no colon, and no owner.
  const owners = new Set(urls.map(({ value }) => /^[^/]+:(?:.*\/)?([\w.-]+)\/[\w.-]+\/?$/.exec(value)?.[1]));
  return owners.size === 1 ? [...owners][0] : undefined;
}
