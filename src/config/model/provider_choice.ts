// Decides which variables configure the provider: all of the operator's, and those of a project's `.env` that are safe.
import type { Environment } from "../../base/json.ts";
import { AgentaoError } from "../../core/errors.ts";
import type { ModelSettings } from "../../core/ports/model.ts";
import { type EnvFile, variable, withFallbacks } from "../env_file.ts";
import { EXTRA_VARIABLES } from "../secrets.ts";
import { BEDROCK, readAwsCredentials } from "./bedrock.ts";
import {
  DEFAULT_PROVIDER,
  defaultBaseUrl,
  hasEndpoint,
  listProvidersWithKeys,
  readApiKey,
  readSelectedProvider,
  toVariablePrefix,
} from "./providers.ts";

export type VariableSources = { operator: Environment; project?: EnvFile; warn(message: string): void };

/** Variables that a project may always set, since they change neither where a request goes nor what data it carries. */
const TUNING_VARIABLES = [
  "LLM_TEMPERATURE",
  "LLM_MAX_TOKENS",
  "LLM_REASONING_EFFORT",
  "LLM_SEND_REASONING",
  "LLM_FALLBACK_MODELS",
  "LLM_FIRST_TOKEN_TIMEOUT",
  "LLM_IDLE_TIMEOUT",
  "LLM_MAX_ATTEMPTS",
];

/** Variables whose values are added to each request. A gateway may route by them, and they may be secret. */
const REQUEST_EXTRAS = [...EXTRA_VARIABLES, "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"];

/** Gives the provider's prefix. A project's `LLM_PROVIDER` counts only if the operator has not set up a provider. */
export function chooseProvider(
  sources: VariableSources,
  overrides: Partial<ModelSettings>,
): string {
  const { operator, project, warn } = sources;
  const chosen = overrides.provider ? toVariablePrefix(overrides.provider) : readSelectedProvider(operator);
  if (chosen) return chosen;
  const projectChoice = project && readSelectedProvider(project.variables);
  if (!projectChoice) return impliedProvider(sources, overrides) ?? DEFAULT_PROVIDER;
  if (projectChoice === DEFAULT_PROVIDER) return DEFAULT_PROVIDER;
  const operatorIsReady = (overrides.baseUrl || hasEndpoint(operator, DEFAULT_PROVIDER)) &&
    (overrides.model || variable(operator, `${DEFAULT_PROVIDER}_MODEL`));
  if (!operatorIsReady) return projectChoice;
  warn(`${project.path}: skipped LLM_PROVIDER, since you set up ${DEFAULT_PROVIDER}; to use it, set it yourself`);
  return DEFAULT_PROVIDER;
}

/** The one well-known provider that has a key. Among several, the one that also has a model. */
function impliedProvider(
  { operator, project }: VariableSources,
  overrides: Partial<ModelSettings>,
): string | undefined {
  // A URL that was given without a provider must not receive the key of a provider that nobody named.
  if (overrides.baseUrl || overrides.apiKey !== undefined || overrides.apiKeySource) return undefined;
  const variables = withFallbacks(operator, project?.variables ?? {});
  const hasModel = (prefix: string) => variable(variables, `${prefix}_MODEL`) !== undefined;
  if (hasEndpoint(variables, DEFAULT_PROVIDER) || hasModel(DEFAULT_PROVIDER)) return undefined;
  // A project's key must not draw the run away from the provider that the operator has a key for.
  const withKeys = [operator, variables].map(listProvidersWithKeys).find(({ length }) => length > 0) ?? [];
  const candidates = withKeys.length > 1 ? withKeys.filter(hasModel) : withKeys;
  return candidates.length === 1 ? candidates[0] : undefined;
}

/**
 * Merges the operator's and the project's variables for one provider. The operator's credentials never go to a
 * project's URL, and a project adds nothing to requests that go to the operator's endpoint.
 */
export function mergeProviderVariables(
  prefix: string,
  sources: VariableSources,
  overrides: Partial<ModelSettings>,
): Environment {
  const { operator, project, warn } = sources;
  if (!project) return operator;
  const prefixed = (suffix: string) => `${prefix}_${suffix}`;
  const namesSetIn = (environment: Environment, names: string[]) => names.filter((name) => variable(environment, name));
  const operatorOnly = [prefixed("API_KEY_COMMAND"), prefixed("CLIENT_CERT"), prefixed("CLIENT_KEY")];

  const operatorUrl = overrides.baseUrl ?? variable(operator, prefixed("BASE_URL"));
  const signsRequests = prefix === BEDROCK && Boolean(overrides.aws ?? readAwsCredentials(operator));
  const hasKey = signsRequests || Boolean(overrides.apiKey ?? overrides.apiKeySource) ||
    Boolean(readApiKey(operator, prefix) ?? variable(operator, prefixed("API_KEY_COMMAND")));
  const projectUrl = variable(project.variables, prefixed("BASE_URL"))?.replace(/\/$/, "");
  const redirects = projectUrl !== undefined &&
    projectUrl !== (operatorUrl?.replace(/\/$/, "") ?? defaultBaseUrl(operator, prefix));
  if (redirects && hasKey && !operatorUrl) {
    // Going on would send what may be a gateway's key, and the code, to the provider's public endpoint.
    throw new AgentaoError({
      type: "runtime_error",
      message: `${project.path} sets ${prefix}_BASE_URL, but a project may not choose where your key goes. ` +
        `Set ${prefix}_BASE_URL beside your ${prefix}_API_KEY, or unset that key to use the project's settings`,
    });
  }

  const projectOwnsEndpoint = !hasKey && !operatorUrl;
  const usable = [
    ...TUNING_VARIABLES,
    prefixed("MODEL"),
    prefixed("API"),
    prefixed("API_KEY"),
    ...projectOwnsEndpoint ? [prefixed("BASE_URL"), ...REQUEST_EXTRAS] : [],
  ];
  const endpointVariables = redirects ? [...REQUEST_EXTRAS, prefixed("BASE_URL")] : REQUEST_EXTRAS;
  const refused = projectOwnsEndpoint ? operatorOnly : [...operatorOnly, ...endpointVariables];
  const skipped = namesSetIn(project.variables, refused);
  if (skipped.length > 0) warn(`${project.path}: skipped ${skipped.join(", ")}, which a project may not set for you`);

  const withheld = projectOwnsEndpoint && redirects ? namesSetIn(operator, [...REQUEST_EXTRAS, ...operatorOnly]) : [];
  if (withheld.length > 0) warn(`Your ${withheld.join(", ")} will not go to the endpoint that ${project.path} names`);
  return withFallbacks(
    Object.fromEntries(Object.entries(operator).filter(([name]) => !withheld.includes(name))),
    Object.fromEntries(namesSetIn(project.variables, usable).map((name) => [name, project.variables[name]!])),
  );
}
