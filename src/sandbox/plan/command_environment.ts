import { join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { isWithin } from "../../base/paths.ts";
import type { SandboxSettings } from "../../core/ports/permissions.ts";
import { tryLstat } from "../../os/files.ts";
import { isSecretVariable } from "../../policy/secrets/values.ts";
import { allowedHosts, type Confinement } from "./confinement.ts";

/** Where commands find our proxy in their own network namespace: no server's usual port, and no ephemeral one. */
export const PROXY_PORT = 61_873;

/** Switches off pagers, editors and prompts. With an editor that changes nothing, `git commit` fails at once. */
const UNATTENDED = {
  TERM: "dumb",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GH_PAGER: "cat",
  MANPAGER: "cat",
  SYSTEMD_PAGER: "cat",
  AWS_PAGER: "",
  EDITOR: "true",
  VISUAL: "true",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
  GH_PROMPT_DISABLED: "1",
  PIP_NO_INPUT: "1",
  DEBIAN_FRONTEND: "noninteractive",
};

/** Python's caches would be reported as changes, also in folders that `verify.protect` names. */
const NO_PYTHON_CACHES = { PYTHONDONTWRITEBYTECODE: "1" };

/** Folders under the cache folder that hold what was installed, which could not be fetched again without a network. */
const INSTALLED_IN_CACHE = {
  COREPACK_HOME: "node/corepack",
  CYPRESS_CACHE_FOLDER: "Cypress",
  DENO_DIR: "deno",
  HF_HOME: "huggingface",
  PLAYWRIGHT_BROWSERS_PATH: "ms-playwright",
  POETRY_VIRTUALENVS_PATH: "pypoetry/virtualenvs",
};

/** The secret-shaped variables that confined commands do not get. */
export function withheldNames(environment: Environment, settings: SandboxSettings): string[] {
  return Object.keys(environment).filter((name) =>
    isSecretVariable(name, environment[name]!) && !settings.env?.includes(name)
  );
}

export function commandEnvironment(
  environment: Environment,
  confinement: Pick<Confinement, "mode" | "network" | "tempDirectory" | "writable" | "workspace" | "checkout">,
  settings: SandboxSettings,
  inspectsOnly: boolean,
): Environment {
  const { mode, network, tempDirectory, workspace, checkout } = confinement;
  if (mode === "full-access") return { ...NO_PYTHON_CACHES, ...environment, ...UNATTENDED };
  const withheld = withheldNames(environment, settings);
  // A proxy that cannot be reached would only swallow a test's requests to its own server.
  const isDeadProxy = (name: string) => network !== "on" && /^(npm_config_)?((https?|all|no)_)?proxy$/i.test(name);
  const kept = Object.entries(environment).filter(([name]) => !withheld.includes(name) && !isDeadProxy(name));
  return {
    ...NO_PYTHON_CACHES,
    ...Object.fromEntries(kept),
    ...UNATTENDED,
    TMPDIR: tempDirectory,
    TMP: tempDirectory,
    TEMP: tempDirectory,
    ...cacheVariables(environment, confinement),
    ...withGitSettings(environment, {
      "safe.directory": checkout?.top ?? workspace,
      "core.fsmonitor": "false",
      // A checkout can hold a bare repository whose config makes `git status` run any program. Other commands may run
      // any program anyway, and for them this setting would only break test suites that use bare repositories.
      ...(inspectsOnly && { "safe.bareRepository": "explicit" }),
    }),
    ...(network === "hosts" && proxyVariables(allowedHosts(settings))),
  };
}

/** Moves each cache that commands cannot write to into the temp folder, while installed tools are still found. */
function cacheVariables(
  environment: Environment,
  { writable, tempDirectory }: Pick<Confinement, "writable" | "tempDirectory">,
) {
  const { HOME = "/", XDG_CACHE_HOME = join(HOME, ".cache") } = environment;
  const usualPlaces = {
    XDG_CACHE_HOME,
    npm_config_cache: environment.NPM_CONFIG_CACHE ?? join(HOME, ".npm"),
    GOCACHE: join(XDG_CACHE_HOME, "go-build"),
    CCACHE_DIR: join(XDG_CACHE_HOME, "ccache"),
  };
  const moved = Object.entries(usualPlaces)
    .filter(([name, usual]) => !writable.some((folder) => isWithin(environment[name] || usual, folder)));
  const installed = Object.entries(INSTALLED_IN_CACHE)
    .map(([name, folder]) => [name, join(XDG_CACHE_HOME, folder)] as const)
    .filter(([name, folder]) => !environment[name] && tryLstat(folder));
  return Object.fromEntries([
    ...moved.map(([name]) => [name, join(tempDirectory, "cache", name.toLowerCase())]),
    ...installed,
  ]);
}

function withGitSettings(environment: Environment, settings: Environment): Environment {
  const variables: Record<string, string> = {};
  let count = Number(environment.GIT_CONFIG_COUNT) || 0;
  for (const [key, value] of Object.entries(settings)) {
    variables[`GIT_CONFIG_KEY_${count}`] = key;
    variables[`GIT_CONFIG_VALUE_${count++}`] = value;
  }
  return { ...variables, GIT_CONFIG_COUNT: `${count}` };
}

function proxyVariables(hosts: readonly string[]): Environment {
  const url = `http://127.0.0.1:${PROXY_PORT}`;
  // `localhost` bypasses the proxy and stays in the commands' namespace, unless the host list names it.
  const direct = ["localhost", "127.0.0.1"].filter((name) => !hosts.some((host) => host.split(":")[0] === name)).join();
  const variables = { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: direct };
  const lowerCase = Object.entries(variables).map(([name, value]) => [name.toLowerCase(), value]);
  return { ...variables, ...Object.fromEntries(lowerCase), NODE_USE_ENV_PROXY: "1" };
}
