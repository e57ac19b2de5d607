// Finds a checkout's `.env` file and secrets before any tool runs. No file in it may fail or block the run.
import { join, sep } from "node:path";
import { foldersDownTo } from "../base/paths.ts";
import { Yielder } from "../base/yielder.ts";
import { messageOf } from "../core/errors.ts";
import { unlessFailing } from "../os/files.ts";
import { type FolderEntry, openFolderReader, PORTABLE_READER } from "../os/folder_reader.ts";
import { findCheckout, findCommonGitFolder, findGitFolder } from "../os/git/checkout.ts";
import { isEnvFile } from "../policy/protected_paths.ts";
import { isLong } from "../policy/secrets/values.ts";
import { secretsInFile, secretsInGitConfig } from "./credential_files.ts";
import { type EnvFile, readEnvFile } from "./env_file.ts";
import { findSecrets } from "./secrets.ts";

/** The settings of tools that keep tokens beside ordinary options, and the files that CI login steps leave. */
const MAY_HOLD_SECRETS = new RegExp(
  String.raw`^(\.(npmrc|yarnrc(\.yml)?|pypirc|netrc|git-credentials|envrc|dev\.vars|sentryclirc|vault-token)|` +
    String.raw`.+\.(env|tfvars)|gha-creds-.+\.json|(auth|credentials)\.(json|toml)|(gradle|local)\.properties|` +
    String.raw`settings\.xml|nuget\.config|pip\.conf|bunfig\.toml|kubeconfig)$`,
  "i",
);

/** Folders of other people's files, which can be huge. */
const INSTALLED_FOLDERS = new Set([".git", "node_modules", ".venv", "site-packages", "__pycache__", ".cache"]);

const MAX_FILES_IN_FOLDER = 16;

/** Masking takes time for each value, so the number that a checkout can add is capped. */
const MAX_SECRETS = 500;

export type CheckoutSecrets = {
  /** The nearest `.env`, in the working directory or above it. */
  envFile?: EnvFile;
  /** Values in the working directory's files and in git's configuration that commands can read, and that must be masked. */
  secrets: string[];
};

export async function inspectCheckout(
  workingDirectory: string,
  warn: (message: string) => void,
): Promise<CheckoutSecrets> {
  const nearest = findNearestEnvFile(workingDirectory);
  const envFile = nearest ? await tryReadEnvFile(nearest, warn, true) : undefined;
  const others = (PORTABLE_READER.list(workingDirectory) ?? []).filter(({ name }) =>
    join(workingDirectory, name) !== nearest
  );
  const secrets = [
    ...findGitSecrets(workingDirectory),
    ...secretsInEnvFile(envFile),
    ...await findSecretsIn(workingDirectory, others, warn),
  ];
  return { ...envFile && { envFile }, secrets: capped(secrets, warn) };
}

function findNearestEnvFile(workingDirectory: string): string | undefined {
  for (const folder of foldersDownTo(workingDirectory).reverse()) {
    const path = join(folder, ".env");
    const found = tryStat(path);
    // A folder named `.env` is a Python virtual environment.
    if (!found || found.isDirectory) continue;
    // Above the project, as in /tmp, the file may be another user's.
    if (folder === workingDirectory || found.uid === tryStat(workingDirectory)?.uid) return path;
  }
}

/**
 * The secrets in the subfolders of a checkout, and in the folders between the working directory and its top. The walk
 * takes a while in a large one, so it is left until a tool is about to run.
 */
export async function findNestedSecrets(
  workingDirectory: string,
  warn: (message: string) => void,
  signal: AbortSignal,
): Promise<string[]> {
  using reader = openFolderReader();
  const secrets = new Set<string>();
  const yielder = new Yielder(signal);
  // Breadth first and the working directory first, so that the cap drops the files that are farthest away.
  const folders = new Set([workingDirectory, findCheckout(workingDirectory)?.top ?? workingDirectory]);
  for (const folder of folders) {
    const place = folder.endsWith(sep) ? folder : folder + sep;
    const entries = reader.list(place) ?? [];
    for (const { name, kind } of entries) {
      if (kind === "folder" && !INSTALLED_FOLDERS.has(name)) folders.add(place + name);
    }
    if (folder === workingDirectory) continue;
    for (const secret of await findSecretsIn(folder, entries)) secrets.add(secret);
    if (secrets.size > MAX_SECRETS) break;
    if (yielder.isPauseDue) await yielder.pause();
  }
  return capped([...secrets], warn);
}

/** The secrets in one folder's `.env` files and tool settings. */
async function findSecretsIn(folder: string, entries: FolderEntry[], warn?: (message: string) => void) {
  const names = entries.filter(({ name, kind }) =>
    kind !== "folder" && (isEnvFile(name) || MAY_HOLD_SECRETS.test(name))
  )
    .map(({ name }) => name).sort().slice(0, MAX_FILES_IN_FOLDER);
  const secrets = [];
  for (const path of names.map((name) => join(folder, name)).filter((path) => tryStat(path)?.isFile)) {
    secrets.push(isEnvFile(path) ? secretsInEnvFile(await tryReadEnvFile(path, warn)) : secretsInFile(path));
  }
  return secrets.flat();
}

function secretsInEnvFile(file: EnvFile | undefined): string[] {
  return findSecrets(file?.variables ?? {}).filter(isLong);
}

async function tryReadEnvFile(path: string, warn?: (message: string) => void, warnsOfLines = false) {
  try {
    // The operator's variables are not expanded: `${GITHUB_TOKEN}` in a model name would leak the token.
    return await readEnvFile(path, {}, warnsOfLines ? warn : undefined);
  } catch (error) {
    warn?.(`${messageOf(error)}; the file was skipped`);
  }
}

function capped(secrets: string[], warn: (message: string) => void): string[] {
  if (secrets.length > MAX_SECRETS) {
    warn(`The project's .env files hold more than ${MAX_SECRETS} secrets; the rest are not masked`);
  }
  return secrets.slice(0, MAX_SECRETS);
}

/** CI systems leave their token in a remote's URL or in an `extraheader`, directly or in an included file. */
function findGitSecrets(workingDirectory: string): string[] {
  // A git folder that does not point back to the checkout counts too, since commands can read it all the same.
  const folder = foldersDownTo(workingDirectory).map((top) => findGitFolder(join(top, ".git"))).findLast(Boolean);
  if (folder === undefined) return [];
  return secretsInGitConfig([folder, findCommonGitFolder(folder)].map((gitFolder) => join(gitFolder, "config")));
}

function tryStat(path: string): Deno.FileInfo | undefined {
  return unlessFailing(() => Deno.statSync(path));
}
