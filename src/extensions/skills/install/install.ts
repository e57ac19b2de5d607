import { join } from "node:path";
import { sha256 } from "../../../base/hash.ts";
import type { Environment } from "../../../base/json.ts";
import { oneLine } from "../../../base/text.ts";
import type { OperatorContext } from "../../../core/places.ts";
import { readAtMost } from "../../../net/body.ts";
import { createHttp } from "../../../net/http.ts";
import { removeTree } from "../../../os/file_writes.ts";
import { readBytes } from "../../../os/files.ts";
import { runProcess } from "../../../os/process/process.ts";
import { MAX_BYTES, readArchive, readFolder, tooLarge } from "./file_tree.ts";
import type { InstalledSkills, SkillRecord } from "./installed_skills.ts";
import { extractPackage } from "./skill_package.ts";
import { gitHubSource, parseSource, type SkillSource } from "./source.ts";

const TIMEOUT_MS = 120_000;
const GITHUB_ADVICE = "; check the name and the ref, and set GITHUB_TOKEN if it is private";

type Archive = { bytes: Uint8Array<ArrayBuffer>; etag?: string };

export async function installSkill(
  sourceText: string,
  store: InstalledSkills,
  context: OperatorContext,
  options: { replace: boolean },
): Promise<SkillRecord> {
  const source = parseSource(sourceText, context);
  const fetched = await fetchSource(source, context);
  if (!fetched) throw new Error("The server sent no archive");
  const { tree, ...stamps } = fetched;
  const origin = { source_type: source.type, source_ref: source.text, ...stamps };
  return store.put(extractPackage(tree, source.path, context.warn), origin, options);
}

/** Installs a skill again if its source has changed, and says whether it had. */
export async function updateSkill(
  record: SkillRecord,
  store: InstalledSkills,
  context: OperatorContext,
): Promise<boolean> {
  const { name, source_type, source_ref, revision, etag } = record;
  if (source_type === "manual") throw new Error("It was not installed from a source");
  const source = source_type === "github" ? gitHubSource(source_ref) : parseSource(source_ref, context);
  const fetched = await fetchSource(source, context, etag);
  if (!fetched || fetched.revision === revision) return false;
  const { tree, ...stamps } = fetched;
  const skill = extractPackage(tree, source.path, context.warn);
  if (skill.name !== name) throw new Error(`Its source now calls it "${skill.name}"; remove it and install that`);
  store.put(skill, { source_type, source_ref, ...stamps }, { replace: true });
  return true;
}

/** A source's files and a revision that changes with them, or undefined if its server says that `etag` is current. */
async function fetchSource(source: SkillSource, context: OperatorContext, etag?: string) {
  if (source.type === "folder") {
    const tree = readFolder(source.folder);
    const parts = [...tree.entries].flatMap(([path, entry]) =>
      "target" in entry ? [`${path}\0${entry.target}\0`] : [`${path}\0${entry.executable}\0`, entry.bytes]
    );
    return { tree, revision: await hashRevision(await new Blob(parts).bytes()), etag: "" };
  }
  const archive = await fetchArchive(source, context, etag);
  return archive && {
    tree: await readArchive(archive.bytes, source.path),
    revision: await hashRevision(archive.bytes),
    etag: archive.etag ?? "",
  };
}

async function fetchArchive(
  source: Exclude<SkillSource, { type: "folder" }>,
  { environment, childEnvironment }: OperatorContext,
  etag: string | undefined,
): Promise<Archive | undefined> {
  if (source.type === "git") return await exportFromGit(source, childEnvironment);
  const headers = new Headers(etag ? { "if-none-match": etag } : {});
  if (source.type === "github" && environment.GITHUB_TOKEN) {
    headers.set("authorization", `Bearer ${environment.GITHUB_TOKEN}`);
  }
  const url = source.type === "github" ? zipballUrl(source, environment) : source.location;
  if (typeof url === "string") return readLocalArchive(url);
  const http = createHttp({ environment });
  try {
    const response = await http.fetch(url, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!response.ok) {
      await response.body?.cancel();
      if (response.status === 304) return undefined;
      const advice = source.type === "github" && response.status < 500 ? GITHUB_ADVICE : "";
      throw new Error(`${url.origin} answered ${response.status}${advice}`);
    }
    const { bytes, isCut } = await readAtMost(response, MAX_BYTES);
    if (isCut) throw tooLarge();
    return { bytes, etag: response.headers.get("etag") ?? undefined };
  } finally {
    http.close();
  }
}

function zipballUrl({ repository, ref }: { repository: string; ref?: string }, environment: Environment): URL {
  const api = (environment.GITHUB_API_URL || "https://api.github.com").replace(/\/+$/, "");
  return new URL(`${api}/repos/${repository}/zipball${ref ? `/${ref}` : ""}`);
}

/** Nothing is checked out, so none of the repository's filters, submodules or links ever touches the disk. */
async function exportFromGit({ url, ref }: { url: string; ref?: string }, environment: Environment): Promise<Archive> {
  const folder = await Deno.makeTempDir({ prefix: "agentao-skill-" });
  const env = {
    ...environment,
    GIT_DIR: folder,
    GIT_TERMINAL_PROMPT: "0",
    GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file",
  };
  const git = async (...args: string[]) => {
    const argv = ["git", ...args];
    const { exitCode, timedOut, stderr } = await runProcess({ argv, cwd: folder, env, timeoutMs: TIMEOUT_MS });
    if (exitCode !== 0) {
      throw new Error(`git ${args[0]} ${timedOut ? "timed out" : "failed"}: ${oneLine(stderr.head, 500)}`);
    }
  };
  try {
    await git("init", "--quiet", "--bare");
    await git("fetch", "--quiet", "--depth=1", "--", url, ref ?? "HEAD");
    await git("archive", "--format=tar", "--output=export.tar", "FETCH_HEAD");
    return readLocalArchive(join(folder, "export.tar"));
  } finally {
    removeTree(folder);
  }
}

function readLocalArchive(path: string): Archive {
  return { bytes: new Uint8Array(readBytes(path, MAX_BYTES) ?? []) };
}

async function hashRevision(bytes: Uint8Array<ArrayBuffer>): Promise<string> {
  return (await sha256(bytes)).slice(0, 16);
}
