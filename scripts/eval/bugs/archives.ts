// Downloads published archives through the user's own package tools, and runs none of their code.
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { sha256 } from "../../../src/base/hash.ts";
import { scratchFolder } from "../../files.ts";
import { type DebianRelease, downloadDebianSources } from "../../runners/debian.ts";
import { exists, root, runQuietly } from "../../shell.ts";

/** PyPI's source archives, its wheels, npm's tarballs, or the upstream archives of a Debian release. */
export type Origin = "sdist" | "wheel" | "npm" | DebianRelease;

export type Archive = { origin: Origin; name: string; version: string; sha256: string };

type Variables = Record<string, string>;

export function archive(origin: Origin, name: string, version: string, sha256: string): Archive {
  return { origin, name, version, sha256 };
}

/**
 * Downloads the archives that the cache lacks. It keeps each in a folder that is named for its hash. `env` has more
 * variables for pip and npm.
 */
export async function fillCache(cache: string, archives: readonly Archive[], env: Variables = {}): Promise<void> {
  const missing = new Map<string, Archive>();
  for (const one of archives) if (!await exists(join(cache, one.sha256))) missing.set(one.sha256, one);
  for (const [origin, wanted] of Map.groupBy(missing.values(), ({ origin }) => origin)) {
    console.error(`Downloading ${wanted.map(titleOf).join(", ")}`);
    await Deno.mkdir(cache, { recursive: true });
    await using downloads = await scratchFolder(cache);
    await download(origin, wanted, downloads.path, env);
    const found = await filesByHash(downloads.path);
    for (const one of wanted) {
      const file = found.get(one.sha256);
      if (!file) throw new Error(`The download of ${titleOf(one)} does not have the pinned SHA-256, ${one.sha256}`);
      await Deno.mkdir(join(cache, one.sha256), { recursive: true });
      await Deno.rename(file, join(cache, one.sha256, basename(file)));
    }
  }
}

/** The archive's file in a filled cache. Its hash is checked at every use. */
export async function cachedFile(cache: string, archive: Archive): Promise<string> {
  const folder = join(cache, archive.sha256);
  const file = (await filesByHash(folder)).get(archive.sha256);
  if (file) return file;
  throw new Error(`The cached copy of ${titleOf(archive)} does not have the pinned SHA-256; remove ${folder}`);
}

const titleOf = ({ name, version }: Archive) => `${name} ${version}`;

async function download(origin: Origin, archives: readonly Archive[], folder: string, env: Variables): Promise<void> {
  switch (origin) {
    case "sdist":
    case "wheel": {
      const script = fileURLToPath(new URL("download_from_pypi.py", import.meta.url));
      const suffix = origin === "sdist" ? ".tar.gz" : "-none-any.whl";
      const wanted = archives.flatMap(({ name, version }) => [name, version, suffix]);
      await runQuietly("Downloading with pip", ["python3", script, folder, ...wanted], { env });
      return;
    }
    case "npm": {
      // In npm's usual cache, the model could read the later releases.
      await using npmCache = await scratchFolder();
      for (const one of archives) {
        const fetch = ["sh", join(root, "scripts/fetch-package"), one.name, one.version, folder, "--packed"];
        await runQuietly(`Downloading ${titleOf(one)}`, fetch, { env: { ...env, npm_config_cache: npmCache.path } });
      }
      return;
    }
    case "bookworm":
    case "trixie":
      return await downloadDebianSources(origin, archives.map(({ name }) => name), folder);
  }
}

async function filesByHash(folder: string): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  for await (const { name } of Deno.readDir(folder)) {
    files.set(await sha256(await Deno.readFile(join(folder, name))), join(folder, name));
  }
  return files;
}
