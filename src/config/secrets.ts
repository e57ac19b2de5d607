import type { Environment } from "../base/json.ts";
import { SHORTEST_SECRET } from "../policy/secrets/redactor.ts";
import { isLong, looksLikePath, secretsInFields, secretsInVariables } from "../policy/secrets/values.ts";
import { variable } from "./env_file.ts";
import { type NamedProviders, providerPrefixes } from "./model/providers.ts";
import { exporterSecrets, holdsExporterHeaders } from "./telemetry.ts";

/** Variables that may hold keys inside JSON. */
export const EXTRA_VARIABLES = ["LLM_EXTRA_BODY", "LLM_EXTRA_HEADERS", "LLM_EXTRA_QUERY"];

/** From this length a key cannot turn up inside another variable by chance. */
const DISTINCTIVE_KEY = 16;

/** What children get: no provider key under any name, no means to fetch one, and no collector's credentials. */
export function withoutProviderKeys(environment: Environment, named?: NamedProviders): Environment {
  const keyNames = keyVariables(environment, named);
  const withheld = new Set([...keyNames, ...EXTRA_VARIABLES]);
  const keys = keyNames.flatMap((name) => variable(environment, name) ?? [])
    .filter((key) => key.length >= DISTINCTIVE_KEY && !looksLikePath(key));
  return Object.fromEntries(
    Object.entries(environment).filter(([name, value]) =>
      !withheld.has(name.toUpperCase()) && !holdsExporterHeaders(name) && !keys.some((key) => value.includes(key))
    ),
  );
}

/** The values to mask: provider keys, the long values of secret-shaped names, and long passwords in URLs. */
export function secretValues(environment: Environment, named?: NamedProviders): string[] {
  const keys = keyVariables(environment, named).filter((name) => /_(API|AUDIT)_KEY$/.test(name))
    .flatMap((name) => variable(environment, name) ?? []);
  const others = Object.entries(environment).flatMap(([name, value]) => [
    ...(EXTRA_VARIABLES.includes(name) ? secretsInJson(value) : []),
    ...(holdsExporterHeaders(name) ? exporterSecrets(value) : []),
  ]);
  return [...new Set([...keys, ...secretsInVariables(environment), ...others.filter(isLong)])];
}

function keyVariables(environment: Environment, named?: NamedProviders): string[] {
  const suffixes = ["_API_KEY", "_API_KEY_COMMAND", "_CLIENT_KEY"];
  const prefixes = providerPrefixes(environment, named);
  return ["AGENTAO_AUDIT_KEY", ...prefixes.flatMap((prefix) => suffixes.map((suffix) => prefix + suffix))];
}

/** Read as text, so that a key is masked even where the JSON around it is malformed. */
function secretsInJson(text: string): string[] {
  const fields = text.matchAll(/"([\w-]{1,64})"\s*:\s*"([^"]*)"/g);
  return secretsInFields(fields.map(([, name, value]) => [name!, value] as const));
}

/** The variables that do not hold this key. A placeholder such as `none` is no key. */
export function withoutValue(environment: Environment, key: string | undefined): Environment {
  if (key === undefined || key.length < SHORTEST_SECRET) return environment;
  return Object.fromEntries(Object.entries(environment).filter(([, value]) => !value.includes(key)));
}
