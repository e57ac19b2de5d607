// Finds a checkout's `.env` file and secrets before any tool runs. No file in it may fail or block the run.
import { dirname, join } from "node:path";
import { messageOf } from "../core/errors.ts";
import { tryReadDir, unlessFailing } from "../os/files.ts";
import { findCommonGitFolder, findGitFolder } from "../os/git/checkout.ts";
import { readGitConfig } from "../os/git/config_file.ts";
import { isEnvFile } from "../policy/protected_paths.ts";
import { isLong, passwordsInUrls } from "../policy/secrets/values.ts";
import { type EnvFile, readEnvFile } from "./env_file.ts";
import { findSecrets } from "./secrets.ts";

const MAX_ENV_FILES = 16;
const MAX_GIT_CONFIG_FILES = 18;

/** Masking takes time for each value, so the number that a checkout can add is capped. */
const MAX_SECRETS = 500;

export type CheckoutSecrets = {
  /** The nearest `.env`, in the working directory or above it. */
  envFile?: EnvFile;
  /** Values in its `.env` files and its git configuration that commands can read, and that must be masked. */
  secrets: string[];
};

export async function inspectCheckout(
  workingDirectory: string,
  warn: (message: string) => void,
): Promise<CheckoutSecrets> {
  const nearest = findNearestEnvFile(workingDirectory);
  const checkout: CheckoutSecrets = { secrets: findGitSecrets(workingDirectory) };
  for (const path of new Set([...(nearest ? [nearest] : []), ...listEnvFiles(workingDirectory)])) {
    try {
      // The operator's variables are not expanded: `${GITHUB_TOKEN}` in a model name would leak the token.
      const file = await readEnvFile(path, {}, path === nearest ? warn : undefined);
      if (path === nearest) checkout.envFile = file;
      checkout.secrets = checkout.secrets.concat(findSecrets(file?.variables ?? {}).filter(isLong));
    } catch (error) {
      warn(`${messageOf(error)}; the file was skipped`);
    }
  }
  if (checkout.secrets.splice(MAX_SECRETS).length > 0) {
    warn(`The project's .env files hold more than ${MAX_SECRETS} secrets; the rest are not masked`);
  }
  return checkout;
}

function findNearestEnvFile(workingDirectory: string): string | undefined {
  for (const folder of upwardsFrom(workingDirectory)) {
    const path = join(folder, ".env");
    const found = tryStat(path);
    // A folder named `.env` is a Python virtual environment.
    if (!found || found.isDirectory) continue;
    // Above the project, as in /tmp, the file may be another user's.
    if (folder === workingDirectory || found.uid === tryStat(workingDirectory)?.uid) return path;
  }
}

function listEnvFiles(folder: string): string[] {
  const paths = tryReadDir(folder).filter(({ name }) => isEnvFile(name)).map(({ name }) => join(folder, name)).sort();
  return paths.filter((path) => tryStat(path)?.isFile).slice(0, MAX_ENV_FILES);
}

/** CI systems leave their token in a remote's URL or in an `extraheader`, directly or in an included file. */
function findGitSecrets(workingDirectory: string): string[] {
  // A git folder that does not point back to the checkout counts too, since commands can read it all the same.
  const folder = upwardsFrom(workingDirectory).map((top) => findGitFolder(join(top, ".git"))).find(Boolean);
  if (folder === undefined) return [];
  const paths = [folder, findCommonGitFolder(folder)].map((gitFolder) => join(gitFolder, "config"));
  const files = readGitConfig(paths, { maxFiles: MAX_GIT_CONFIG_FILES });
  const text = files.map((file) => file.text).join("\n");
  const headers = files.flatMap(({ settings }) => settings).filter(({ name }) => name.endsWith(".extraheader"))
    .flatMap(({ value }) => captures(value, /^[\w-]+:[ \t]*(?:\w+ +)?(\S+)/g));
  // A URL may have a token as its user name. Real user names are shorter.
  const loneTokens = captures(text, /https?:\/\/([\w-]{32,256})(?::[\w-]{0,20})?@/g);
  return [...headers, ...headers.flatMap(decodeBasicPassword), ...passwordsInUrls(text), ...loneTokens].filter(isLong);
}

function decodeBasicPassword(credentials: string): string[] {
  const decoded = unlessFailing(() => atob(credentials)) ?? "";
  return /^[^:]*:([!-~]+)$/.exec(decoded)?.slice(1) ?? [];
}

function captures(text: string, pattern: RegExp): string[] {
  return Array.from(text.matchAll(pattern), (match) => match[1]!);
}

function* upwardsFrom(folder: string): Generator<string> {
  yield folder;
  if (dirname(folder) !== folder) yield* upwardsFrom(dirname(folder));
}

function tryStat(path: string): Deno.FileInfo | undefined {
  return unlessFailing(() => Deno.statSync(path));
}
