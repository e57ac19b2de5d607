// Decides which variables count for a provider: the operator's, and as much of a project's `.env` as is safe.
import type { Environment } from "../../base/json.ts";
import { AgentaoError } from "../../core/errors.ts";
import type { ModelSettings } from "../../core/ports/model.ts";
import { type EnvFile, filledFrom, variable } from "../env_file.ts";
import { EXTRA_VARIABLES } from "../secrets.ts";
import { DEFAULT_PROVIDER, hasEndpoint, prefixOf, selectedProvider, WELL_KNOWN_URLS } from "./providers.ts";

export type VariableSources = { operator: Environment; project?: EnvFile; warn(message: string): void };

/** Settings that can neither move a request nor add to it. */
const TUNING = [
  "LLM_TEMPERATURE",
  "LLM_MAX_TOKENS",
  "LLM_REASONING_EFFORT",
  "LLM_SEND_REASONING",
  "LLM_FALLBACK_MODELS",
  "LLM_FIRST_TOKEN_TIMEOUT",
  "LLM_IDLE_TIMEOUT",
  "LLM_MAX_ATTEMPTS",
];

/** What travels with a request. A gateway may route by it, and it may be secret. */
const RIDERS = [...EXTRA_VARIABLES, "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"];

/** The provider's prefix. A project may choose one, but may not take a run away from an endpoint that would work. */
export function chooseProvider(
  { operator, project, warn }: VariableSources,
  overrides: Partial<ModelSettings>,
): string {
  const chosen = overrides.provider ? prefixOf(overrides.provider) : selectedProvider(operator);
  if (chosen) return chosen;
  const wished = project && selectedProvider(project.variables);
  if (!wished || wished === DEFAULT_PROVIDER) return DEFAULT_PROVIDER;
  const operatorIsReady = (overrides.baseUrl || hasEndpoint(operator, DEFAULT_PROVIDER)) &&
    (overrides.model || variable(operator, `${DEFAULT_PROVIDER}_MODEL`));
  if (!operatorIsReady) return wished;
  warn(`${project.path}: skipped LLM_PROVIDER, since you set up ${DEFAULT_PROVIDER}; to use it, set it yourself`);
  return DEFAULT_PROVIDER;
}

/** The operator's credentials never go to a project's URL, and a project adds nothing to the operator's requests. */
export function variablesFor(prefix: string, sources: VariableSources, overrides: Partial<ModelSettings>): Environment {
  const { operator, project, warn } = sources;
  if (!project) return operator;
  const own = (suffix: string) => `${prefix}_${suffix}`;
  const setIn = (environment: Environment, names: string[]) => names.filter((name) => variable(environment, name));
  const operatorOnly = [own("API_KEY_COMMAND"), own("CLIENT_CERT"), own("CLIENT_KEY")];

  const operatorUrl = overrides.baseUrl ?? variable(operator, own("BASE_URL"));
  const hasKey = Boolean(overrides.apiKey ?? overrides.apiKeySource) ||
    setIn(operator, [own("API_KEY"), own("API_KEY_COMMAND")]).length > 0;
  const projectUrl = variable(project.variables, own("BASE_URL"))?.replace(/\/$/, "");
  const redirects = projectUrl !== undefined &&
    projectUrl !== (operatorUrl?.replace(/\/$/, "") ?? WELL_KNOWN_URLS[prefix]);
  if (redirects && hasKey && !operatorUrl) {
    // Going on would send what may be a gateway's key, and the code, to the provider's public endpoint.
    throw new AgentaoError({
      type: "runtime_error",
      message: `${project.path} sets ${own("BASE_URL")}, but a project may not choose where your key goes. ` +
        `Set ${own("BASE_URL")} beside your ${own("API_KEY")}, or unset that key to use the project's settings`,
    });
  }

  const isProjects = !hasKey && !operatorUrl;
  const usable = [
    ...TUNING,
    own("MODEL"),
    own("API"),
    own("API_KEY"),
    ...isProjects ? [own("BASE_URL"), ...RIDERS] : [],
  ];
  const refused = [...operatorOnly, ...isProjects ? [] : [...RIDERS, ...redirects ? [own("BASE_URL")] : []]];
  const skipped = setIn(project.variables, refused);
  if (skipped.length > 0) warn(`${project.path}: skipped ${skipped.join(", ")}, which a project may not set for you`);

  const withheld = isProjects && redirects ? setIn(operator, [...RIDERS, ...operatorOnly]) : [];
  if (withheld.length > 0) warn(`Your ${withheld.join(", ")} will not go to the endpoint that ${project.path} names`);
  return filledFrom(
    Object.fromEntries(Object.entries(operator).filter(([name]) => !withheld.includes(name))),
    Object.fromEntries(setIn(project.variables, usable).map((name) => [name, project.variables[name]!])),
  );
}
