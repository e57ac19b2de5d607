import type { Environment } from "../../base/json.ts";
import { variable } from "../env_file.ts";
import { BEDROCK, BEDROCK_TOKEN_VARIABLE, bedrockUrl } from "./bedrock.ts";

export const DEFAULT_PROVIDER = "OPENAI";

/** Providers that a spec, an option or a project's `.env` names. */
export type NamedProviders = readonly (string | undefined)[];

/** The providers whose base URL need not be given. */
export const WELL_KNOWN_URLS: Readonly<Record<string, string>> = {
  OPENAI: "https://api.openai.com/v1",
  ANTHROPIC: "https://api.anthropic.com/v1",
  DEEPSEEK: "https://api.deepseek.com/v1",
  GEMINI: "https://generativelanguage.googleapis.com/v1beta/openai",
  GROQ: "https://api.groq.com/openai/v1",
  MISTRAL: "https://api.mistral.ai/v1",
  MOONSHOT: "https://api.moonshot.ai/v1",
  OPENROUTER: "https://openrouter.ai/api/v1",
  XAI: "https://api.x.ai/v1",
};

const WELL_KNOWN_PROVIDERS = [...Object.keys(WELL_KNOWN_URLS), "AZURE_OPENAI", BEDROCK, "VERTEX"];

/** The base URL that a provider has when none is given. */
export function defaultBaseUrl(environment: Environment, prefix: string): string | undefined {
  return prefix === BEDROCK ? bedrockUrl(environment) : WELL_KNOWN_URLS[prefix];
}

export function readApiKey(environment: Environment, prefix: string): string | undefined {
  return variable(environment, `${prefix}_API_KEY`) ??
    (prefix === BEDROCK ? variable(environment, BEDROCK_TOKEN_VARIABLE) : undefined);
}

/** The well-known providers that have a key, or a command that fetches one. */
export function listProvidersWithKeys(environment: Environment): string[] {
  return WELL_KNOWN_PROVIDERS.filter((prefix) =>
    readApiKey(environment, prefix) ?? variable(environment, `${prefix}_API_KEY_COMMAND`)
  );
}

/** The prefix of a provider's variables: `azure-openai` gives `AZURE_OPENAI`. */
export function toVariablePrefix(provider: string): string {
  return provider.trim().toUpperCase().replace(/[-\s]/g, "_");
}

export function isVariablePrefix(prefix: string): boolean {
  return /^[A-Z]\w*$/.test(prefix);
}

export function readSelectedProvider(environment: Environment): string | undefined {
  const name = variable(environment, "LLM_PROVIDER");
  return name && toVariablePrefix(name);
}

/** Every prefix that may stand for a model provider. `STRIPE_API_KEY` alone does not make one; `STRIPE_MODEL` would. */
export function listProviderPrefixes(environment: Environment, named: NamedProviders = []): string[] {
  const implied = Object.keys(environment).map((name) => /^(\w+)_(?:MODEL|API_KEY_COMMAND)$/.exec(name)?.[1]);
  const all = [...WELL_KNOWN_PROVIDERS, "LLM", readSelectedProvider(environment), ...implied];
  return [...new Set([...all, ...named].flatMap((name) => name ? [toVariablePrefix(name)] : []))];
}

/** Whether the variables give this provider a base URL, a key or a command that fetches one. */
export function hasEndpoint(environment: Environment, prefix: string): boolean {
  return ["API_KEY", "API_KEY_COMMAND", "BASE_URL"].some((suffix) => variable(environment, `${prefix}_${suffix}`));
}
