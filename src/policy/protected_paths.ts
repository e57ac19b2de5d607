import { basename, join, relative } from "node:path";
import { absolutePath, isWithin } from "../base/paths.ts";
import type { Places } from "../core/places.ts";
import type { SandboxSettings } from "../core/ports/permissions.ts";

const STORES_UNDER_HOME = [
  ".ssh",
  ".aws",
  ".azure",
  ".gnupg",
  ".kube",
  ".docker",
  ".netrc",
  ".npmrc",
  ".pgpass",
  ".pypirc",
  ".git-credentials",
  ".config/gh",
  ".config/gcloud",
  ".config/git/credentials",
  ".m2/settings.xml",
  ".m2/settings-security.xml",
  ".cargo/credentials",
  ".cargo/credentials.toml",
  ".ansible/galaxy_token",
  ".boto",
  ".claude/.credentials.json",
  ".codex/auth.json",
  ".composer/auth.json",
  ".config/composer/auth.json",
  ".config/configstore/firebase-tools.json",
  ".config/containers/auth.json",
  ".config/doctl",
  ".config/github-copilot",
  ".config/glab-cli",
  ".config/helm/registry",
  ".config/hub",
  ".config/op",
  ".config/pypoetry/auth.toml",
  ".config/rclone",
  ".config/sops",
  ".databrickscfg",
  ".fly/config.yml",
  ".gem/credentials",
  ".gemini/oauth_creds.json",
  ".kaggle/kaggle.json",
  ".local/share/gem/credentials",
  ".local/share/opencode/auth.json",
  ".my.cnf",
  ".oci",
  ".password-store",
  ".pulumi/credentials.json",
  ".s3cfg",
  ".terraform.d/credentials.tfrc.json",
  ".vault-token",
];

/** Agentao's own keys and records. Skills and plugins are in the same folder and stay readable. */
const OWN_STORES = [
  ".env",
  "mcp.json",
  "acp.json",
  "sessions",
  "approvals",
  "history",
  "memory.db",
  "memory.db-wal",
  "memory.db-journal",
];

const ENV_NAME = /\.env|env~\d/i;

/** The short names that Windows gives to protected ones, without the `~1` at their end. */
const SHORT_NAMES = new Map(
  Object.entries({
    git: ".git",
    agenta: ".agentao",
    env: ".env",
    common: "commondir",
    config: "config",
    worktr: "worktrees",
  }),
);
/** The endings of templates, source code and documents, such as `.env.example` and `.env.d.ts`. */
const NOT_SETTINGS = /\.(?:example|sample|template|tmpl|tpl|dist|schema|schema\.json|[cm]?[jt]sx?|py|rb|go|rs|md)$/;

/** The names in a git folder that decide what git runs. */
export const GIT_CONTROL_NAMES: readonly string[] = ["hooks", "config", "config.worktree", "commondir"];

/** The files and folders that a confined agent may not read: absolute, with no symlink followed. */
export function credentialStores(places: Places, sandbox: SandboxSettings): string[] {
  const under = (folder: string | undefined, names: string[]) => folder ? names.map((name) => join(folder, name)) : [];
  const absolute = (paths: readonly string[] = []) => paths.map((path) => absolutePath(path, places));
  const opened = absolute(sandbox.readable);
  const usual = [
    ...under(places.home, STORES_UNDER_HOME),
    ...under(places.agentaoHome, OWN_STORES),
    "/var/run/secrets",
  ];
  return [...new Set([...usual.filter((store) => !opened.includes(store)), ...absolute(sandbox.unreadable)])];
}

/** The name that Windows opens for this one: it drops dots and spaces at the end, and `:` names a stream of the file. */
export function nameOnWindows(name: string): string {
  const [file = ""] = name.split(":");
  let end = file.length;
  while (end > 0 && ". ".includes(file[end - 1]!)) end--;
  return file.slice(0, end) || name;
}

/**
 * One form for all the spellings that Windows and macOS take for a name. It is used on every system, since a workspace
 * may lie on a disk of theirs. HFS+ ignores some invisible characters.
 */
function comparableName(name: string): string {
  const plain = nameOnWindows(name).replace(/[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/gu, "").toLowerCase();
  return SHORT_NAMES.get(/^([a-z]+)~\d+(\.\w{1,3})?$/.exec(plain)?.[1] ?? "") ?? plain;
}

/** `.env` and `.env.production`, but not the templates and source files that projects check in. */
export function isEnvFile(path: string): boolean {
  // Searches ask this of every file, and hardly any gets past this line.
  if (!ENV_NAME.test(path)) return false;
  const name = comparableName(basename(path));
  return name === ".env" || (name.startsWith(".env.") && !NOT_SETTINGS.test(name));
}

/** Whether a file decides what runs later, outside the sandbox. */
export function isControlFile(realPath: string, workspace: string): boolean {
  const path = isWithin(realPath, workspace) ? relative(workspace, realPath) : realPath;
  const names = path.split(/[\\/]/).map(comparableName);
  if (names.includes(".agentao")) return true;
  const git = names.lastIndexOf(".git");
  if (git < 0) return false;
  const [first, ...below] = names.slice(git + 1);
  if (first === undefined) return true;
  // A submodule's name may hold slashes, so its git folder can begin at any depth.
  const candidates = first === "modules" || first === "worktrees" ? below : [first];
  return candidates.some((name) => GIT_CONTROL_NAMES.includes(name));
}
