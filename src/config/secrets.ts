import type { Environment } from "../base/json.ts";
import { percentDecoded } from "../base/text.ts";
import { SHORTEST_SECRET } from "../policy/secrets/redactor.ts";
import { isLong, looksLikePath, secretsInFields, secretsInVariables, withoutScheme } from "../policy/secrets/values.ts";
import { variable } from "./env_file.ts";
import { AWS_CREDENTIAL_VARIABLES, BEDROCK, BEDROCK_TOKEN_VARIABLE } from "./model/bedrock.ts";
import {
  listProviderPrefixes,
  type NamedProviders,
  readApiKey,
  readSelectedProvider,
  toVariablePrefix,
} from "./model/providers.ts";

/** Variables that may hold keys inside JSON. */
export const EXTRA_VARIABLES = ["LLM_EXTRA_BODY", "LLM_EXTRA_HEADERS", "LLM_EXTRA_QUERY"];

/** A key of at least this length does not occur inside another variable's value by chance. */
const MIN_DISTINCTIVE_KEY_LENGTH = 16;

/** The environment for child processes: without provider keys under any name, key commands and exporter headers. */
export function withoutProviderKeys(environment: Environment, named?: NamedProviders): Environment {
  const keyNames = listKeyVariables(environment, named);
  const withheld = new Set([...keyNames, ...EXTRA_VARIABLES]);
  const keys = keyNames.flatMap((name) => variable(environment, name) ?? [])
    .filter((key) => key.length >= MIN_DISTINCTIVE_KEY_LENGTH && !looksLikePath(key));
  return Object.fromEntries(
    Object.entries(environment).filter(([name, value]) =>
      !withheld.has(name.toUpperCase()) && !holdsExporterHeaders(name) && !keys.some((key) => value.includes(key))
    ),
  );
}

/** The values to mask: provider keys, the long values of secret-shaped names, and long passwords in URLs. */
export function findSecrets(environment: Environment, named?: NamedProviders): string[] {
  const keys = listKeyVariables(environment, named).filter((name) => /_(API|AUDIT)_KEY$/.test(name))
    .flatMap((name) => variable(environment, name) ?? []);
  const others = Object.entries(environment).flatMap(([name, value]) => [
    ...(EXTRA_VARIABLES.includes(name) ? secretsInJson(value) : []),
    ...(holdsExporterHeaders(name) ? secretsInExporterHeaders(value) : []),
  ]);
  return [...new Set([...keys, ...secretsInVariables(environment), ...others.filter(isLong)])];
}

function listKeyVariables(environment: Environment, named?: NamedProviders): string[] {
  const suffixes = ["_API_KEY", "_API_KEY_COMMAND", "_CLIENT_KEY"];
  const prefixes = listProviderPrefixes(environment, named);
  // AWS's variables serve other programs too, so they count only where they are the model's credentials.
  const usesBedrock = [readSelectedProvider(environment), ...named ?? []].some((name) =>
    name && toVariablePrefix(name) === BEDROCK
  );
  const awsNames = usesBedrock && !readApiKey(environment, BEDROCK) ? AWS_CREDENTIAL_VARIABLES : [];
  return [
    "AGENTAO_AUDIT_KEY",
    BEDROCK_TOKEN_VARIABLE,
    ...awsNames,
    ...prefixes.flatMap((prefix) => suffixes.map((suffix) => prefix + suffix)),
  ];
}

/** Scans the text without parsing it, so that a key is masked even where the JSON around it is malformed. */
function secretsInJson(text: string): string[] {
  const fields = text.matchAll(/"([\w-]{1,64})"\s*:\s*"([^"]*)"/g);
  return secretsInFields(fields.map(([, name, value]) => [name!, value] as const));
}

/** Drops the variables that contain this key, unless it is a short placeholder such as `none`. */
export function withoutKey(environment: Environment, key: string | undefined): Environment {
  if (key === undefined || key.length < SHORTEST_SECRET) return environment;
  return Object.fromEntries(Object.entries(environment).filter(([, value]) => !value.includes(key)));
}

/** Whether a variable holds a trace exporter's headers, which are its credentials. */
function holdsExporterHeaders(name: string): boolean {
  return /^OTEL_EXPORTER_OTLP_(\w+_)?HEADERS$/i.test(name);
}

/** The credentials in an exporter's headers, both as written and decoded, without a scheme such as `Bearer`. */
function secretsInExporterHeaders(headers: string): string[] {
  return headers.split(",").flatMap((entry) => {
    const written = withoutScheme(entry.slice(entry.indexOf("=") + 1));
    return [written, percentDecoded(written)];
  });
}
