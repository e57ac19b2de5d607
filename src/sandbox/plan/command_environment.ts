import { basename, join } from "node:path";
import type { Environment } from "../../base/json.ts";
import type { SandboxSettings } from "../../core/ports/permissions.ts";
import { isSecretVariable } from "../../policy/secrets/values.ts";
import { allowedHosts, type Confinement } from "./confinement.ts";

/** Where commands find our proxy in their own network namespace: no server's usual port, and no ephemeral one. */
export const PROXY_PORT = 61_873;

/** Marks the processes that commands start, so that they can be found even if this process is killed. */
export const SANDBOX_VARIABLE = "AGENTAO_SANDBOX_ID";

export function sandboxId({ privateFolder }: Pick<Confinement, "privateFolder">): string {
  return basename(privateFolder);
}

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

/** The secret-shaped variables that confined commands do not get. */
export function withheldNames(environment: Environment, settings: SandboxSettings): string[] {
  return Object.keys(environment).filter((name) =>
    isSecretVariable(name, environment[name]!) && !settings.env?.includes(name)
  );
}

export function commandEnvironment(
  environment: Environment,
  confinement: Pick<Confinement, "mode" | "network" | "privateFolder" | "tempDirectory" | "workspace" | "checkout">,
  settings: SandboxSettings,
  inspectsOnly: boolean,
): Environment {
  const { mode, network, tempDirectory, workspace, checkout } = confinement;
  const always = { ...UNATTENDED, [SANDBOX_VARIABLE]: sandboxId(confinement) };
  if (mode === "full-access") return { ...NO_PYTHON_CACHES, ...environment, ...always };
  const withheld = withheldNames(environment, settings);
  // A proxy that cannot be reached would only swallow a test's requests to its own server.
  const isDeadProxy = (name: string) => network !== "on" && /^(npm_config_)?((https?|all|no)_)?proxy$/i.test(name);
  const kept = Object.entries(environment).filter(([name]) => !withheld.includes(name) && !isDeadProxy(name));
  return {
    ...NO_PYTHON_CACHES,
    ...Object.fromEntries(kept),
    ...always,
    TMPDIR: tempDirectory,
    TMP: tempDirectory,
    TEMP: tempDirectory,
    // Apple's `git` and `cc` note in this file where the real programs are. The user's own must stay out of reach.
    ...Deno.build.os === "darwin" && { xcrun_db: join(tempDirectory, "xcrun_db") },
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
  // `localhost` bypasses the proxy and stays in the commands' namespace, unless the host list names all its ports.
  const direct = ["localhost", "127.0.0.1"].filter((name) => !hosts.includes(name)).join();
  const variables = { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: direct };
  const lowerCase = Object.entries(variables).map(([name, value]) => [name.toLowerCase(), value]);
  return { ...variables, ...Object.fromEntries(lowerCase), NODE_USE_ENV_PROXY: "1" };
}
