import { join } from "node:path";
import type { Environment } from "../../../base/json.ts";
import { oneLine } from "../../../base/text.ts";
import type { OperatorContext } from "../../../core/places.ts";
import { readAtMost } from "../../../net/body.ts";
import { createHttp } from "../../../net/http.ts";
import { removeTree } from "../../../os/file_writes.ts";
import { readBytes } from "../../../os/files.ts";
import { runProcess } from "../../../os/process/process.ts";
import { readArchive } from "./archive.ts";
import { type FileTree, MAX_BYTES, readFolder, tooLarge } from "./file_tree.ts";
import type { SkillSource } from "./source.ts";

const TIMEOUT_MS = 120_000;

/** A source's files. `revision` changes when they do. */
export type SourceFiles = { tree: FileTree; revision: string; etag: string };

type Archive = { bytes: Uint8Array<ArrayBuffer>; etag?: string };

/** Gets a source's files, or undefined if its server says that `etag` is still current. */
export async function fetchSource(
  source: SkillSource,
  context: OperatorContext,
  etag?: string,
): Promise<SourceFiles | undefined> {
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
  const headers = new Headers(etag ? { "if-none-match": etag } : {});
  if (source.type === "git") return await exportFromGit(source, childEnvironment);
  if (source.type === "archive") {
    return source.location instanceof URL
      ? await download(source.location, headers, environment)
      : readLocalArchive(source.location);
  }
  const api = (environment.GITHUB_API_URL || "https://api.github.com").replace(/\/+$/, "");
  if (environment.GITHUB_TOKEN) headers.set("authorization", `Bearer ${environment.GITHUB_TOKEN}`);
  const url = new URL(`${api}/repos/${source.repository}/zipball${source.ref ? `/${source.ref}` : ""}`);
  return await download(
    url,
    headers,
    environment,
    "; check the name and the ref, and set GITHUB_TOKEN if it is private",
  );
}

async function download(
  url: URL,
  headers: Headers,
  environment: Environment,
  advice = "",
): Promise<Archive | undefined> {
  const http = createHttp({ environment });
  try {
    const response = await http.fetch(url, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!response.ok) {
      await response.body?.cancel();
      if (response.status === 304) return undefined;
      throw new Error(`${url.origin} answered ${response.status}${response.status < 500 ? advice : ""}`);
    }
    const { bytes, isCut } = await readAtMost(response, MAX_BYTES);
    if (isCut) throw tooLarge();
    return { bytes, etag: response.headers.get("etag") ?? undefined };
  } finally {
    http.close();
  }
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
    const { exitCode, timedOut, stderr } = await runProcess({
      argv: ["git", ...args],
      cwd: folder,
      env,
      timeoutMs: TIMEOUT_MS,
    });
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
  return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)).toHex().slice(0, 16);
}
