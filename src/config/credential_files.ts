// The user's files that hold credentials but are on no fixed list of stores: tools' settings, and what variables name.
import { delimiter, isAbsolute, join } from "node:path";
import type { Environment } from "../base/json.ts";
import { tryReadText, unlessFailing } from "../os/files.ts";
import { globalConfigPaths, readGitConfig } from "../os/git/config_file.ts";
import { namesSecretFile } from "../policy/secrets/names.ts";
import { decodeBasicPassword, isLong, secretsInSettings } from "../policy/secrets/values.ts";

/** Tools cannot work without these files, or the operator often opens them. So their credentials are masked. */
const SETTINGS_UNDER_HOME = [
  ".bundle/config",
  ".bunfig.toml",
  ".cache/huggingface/token",
  ".cargo/config.toml",
  ".condarc",
  ".config/go/env",
  ".config/pip/pip.conf",
  ".config/pnpm/rc",
  ".config/uv/uv.toml",
  ".gradle/gradle.properties",
  ".m2/settings.xml",
  ".npmrc",
  ".nuget/NuGet/NuGet.Config",
  ".pip/pip.conf",
  ".sentryclirc",
  ".terraformrc",
  ".yarnrc",
  ".yarnrc.yml",
];
const SETTINGS_VARIABLES = ["NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "PIP_CONFIG_FILE", "TF_CLI_CONFIG_FILE"];

/** Variables that move a credential store, each with the files in the place that it names. */
const MOVED_STORES: Readonly<Record<string, readonly string[]>> = {
  AZURE_CONFIG_DIR: ["msal_token_cache.json", "service_principal_entries.json"],
  CARGO_HOME: ["credentials", "credentials.toml"],
  CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE: [""],
  CLOUDSDK_CONFIG: ["credentials.db", "access_tokens.db", "application_default_credentials.json"],
  DOCKER_CONFIG: ["config.json"],
  GH_CONFIG_DIR: ["hosts.yml"],
  KUBECONFIG: [""],
  NETRC: [""],
  PGPASSFILE: [""],
  REGISTRY_AUTH_FILE: [""],
  XDG_CONFIG_HOME: ["gh/hosts.yml", "git/credentials", "containers/auth.json"],
  XDG_RUNTIME_DIR: ["containers/auth.json"],
};

/** A file of credentials, and the variable that leads to it. */
export type NamedCredentialFile = { variable: string; path: string };

export function findNamedCredentialFiles(environment: Environment): NamedCredentialFile[] {
  return Object.entries(environment).flatMap(([variable, value]) => {
    if (!isAbsolute(value)) return [];
    const names = Object.hasOwn(MOVED_STORES, variable)
      ? MOVED_STORES[variable]!
      : namesSecretFile(variable)
      ? [""]
      : [];
    return value.split(delimiter).filter(isAbsolute).flatMap((place) => names.map((name) => join(place, name)))
      .filter((path) => unlessFailing(() => Deno.statSync(path).isFile)).map((path) => ({ variable, path }));
  });
}

/** The values to mask from git's and other tools' settings for this user, and from the files that variables name. */
export function findUserSecrets(home: string | undefined, environment: Environment): string[] {
  const underHome = (names: string[]) => home ? names.map((name) => join(home, name)) : [];
  const named = (variables: string[]) => variables.flatMap((name) => environment[name] || []);
  const files = [
    ...underHome(SETTINGS_UNDER_HOME),
    ...named(SETTINGS_VARIABLES),
    ...named(["GRADLE_USER_HOME"]).map((folder) => join(folder, "gradle.properties")),
    ...findNamedCredentialFiles(environment).map(({ path }) => path),
  ];
  return [...files.flatMap(secretsInFile), ...secretsInGitConfig(globalConfigPaths(home, environment), home)];
}

/** The credentials in a file of settings, or in one that holds nothing but a token. */
export function secretsInFile(path: string): string[] {
  const text = tryReadText(path)?.trim() ?? "";
  const isLoneToken = /^[\w.~+/-]+=*$/.test(text) && isLong(text);
  return isLoneToken ? [text] : secretsInSettings(text);
}

/** The credentials in git's config files and in those that they include: in URLs, headers and helpers. */
export function secretsInGitConfig(paths: string[], home?: string): string[] {
  const files = readGitConfig(paths, home);
  const headers = files.flatMap(({ settings }) => settings).filter(({ name }) => name.endsWith(".extraheader"))
    .flatMap(({ value }) => /^[\w-]+:[ \t]*(?:\w+ +)?(\S+)/.exec(value)?.[1] ?? []);
  // A signing key is named by its public id, which `git log` shows.
  const elsewhere = files.flatMap(({ text }) => secretsInSettings(text.replace(/^\s*signingkey\b.*/gim, "")));
  return [...new Set([...headers, ...headers.flatMap(decodeBasicPassword), ...elsewhere])].filter(isLong);
}
