import { type Environment, isJsonObject, type JsonObject, tryParseJson, withoutUnset } from "../../base/json.ts";
import { absolutePath } from "../../base/paths.ts";
import { oneLine } from "../../base/text.ts";
import { AgentaoError, messageOf } from "../../core/errors.ts";
import type { OperatorContext, Places } from "../../core/places.ts";
import { MODEL_API_NAMES, type ModelSettings } from "../../core/ports/model.ts";
import { readText } from "../../os/files.ts";
import { parseBoolean } from "../documents/validation.ts";
import { parseDurationMs } from "../duration.ts";
import { variable } from "../env_file.ts";
import { keyCommandSource } from "../key_command.ts";
import { isHttpUrl } from "../schemas.ts";
import { BEDROCK, readAwsCredentials } from "./bedrock.ts";
import { defaultBaseUrl, listProvidersWithKeys, readApiKey } from "./providers.ts";

const MAX_PATH_CHARS = 250;

/** A required model setting is missing, as on a fresh machine. It is not thrown for an invalid value. */
export class IncompleteSettingsError extends AgentaoError {
  constructor(message: string) {
    super({ type: "runtime_error", message });
  }
}

/** Reads one provider's variables. What `overrides` gives wins. */
export function readModelSettings(
  variables: Environment,
  prefix: string,
  overrides: Partial<ModelSettings>,
  context: OperatorContext,
): ModelSettings {
  const providerVariable = (suffix: string) => variable(variables, `${prefix}_${suffix}`);
  const keyCommand = overrides.apiKey === undefined ? providerVariable("API_KEY_COMMAND") : undefined;
  const apiKeySource = overrides.apiKeySource ?? (keyCommand ? keyCommandSource(keyCommand, context) : undefined);
  const apiKey = overrides.apiKey ?? (apiKeySource ? undefined : readApiKey(variables, prefix));
  const signsRequests = prefix === BEDROCK && !apiKey && !apiKeySource;
  const aws = overrides.aws ?? (signsRequests ? readAwsCredentials(variables) : undefined);
  const givenUrl = overrides.baseUrl ?? providerVariable("BASE_URL");
  const baseUrl = givenUrl ?? defaultBaseUrl(variables, prefix);
  const model = overrides.model ?? providerVariable("MODEL");

  const lacksKey = !givenUrl && baseUrl && !apiKey && !apiKeySource && !aws;
  if (!model || !baseUrl || lacksKey) {
    const missing = [
      lacksKey && `${prefix}_API_KEY`,
      !baseUrl && (prefix === BEDROCK ? "AWS_REGION" : `${prefix}_BASE_URL`),
      !model && `${prefix}_MODEL`,
    ].filter(Boolean);
    const where = context.isolated ? "(an isolated run reads no .env file)" : 'or run "agentao init"';
    throw new IncompleteSettingsError(
      `No model is set up: set ${missing.join(" and ")} ${where}${
        lacksKey ? `. ${withoutKeyAdvice(variables, prefix)}` : ""
      }`,
    );
  }
  if (!isHttpUrl(baseUrl)) {
    const source = overrides.baseUrl ? "The base URL" : `${prefix}_BASE_URL`;
    throw settingsError(`${source} must be an http:// or https:// URL`);
  }
  if (apiKey && !/^[ -~]+$/.test(apiKey)) {
    throw settingsError(`${prefix}_API_KEY holds a line break or another character that no key has; copy it again`);
  }
  return withoutUnset({
    ...readOptionalSettings(variables, prefix),
    clientCertificate: readClientCertificate(variables, prefix, context),
    ...withoutUnset(overrides),
    provider: prefix,
    model,
    baseUrl,
    apiKey,
    apiKeySource,
    aws,
  });
}

function withoutKeyAdvice(variables: Environment, prefix: string): string {
  if (prefix === BEDROCK) return "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY serve in place of a key";
  const others = listProvidersWithKeys(variables);
  if (others.length > 0) return `To use a key that is set, set LLM_PROVIDER to ${others.join(" or ")}`;
  return `A server of your own needs ${prefix}_BASE_URL and no key`;
}

/** Reads the optional settings, such as the temperature and the timeouts. Throws on the first invalid value. */
export function readOptionalSettings(variables: Environment, prefix: string): Partial<ModelSettings> {
  const read = <T>(name: string, expected: string, parse: (text: string) => T | undefined) =>
    parseVariable(variables, name, expected, parse);
  const timeout = (name: string) => read(name, "a number of seconds", parseDurationMs);
  const accountHeaders = prefix !== "OPENAI" ? {} : withoutUnset({
    "OpenAI-Organization": variable(variables, "OPENAI_ORG_ID"),
    "OpenAI-Project": variable(variables, "OPENAI_PROJECT_ID"),
  });
  const givenHeaders = readJsonVariable(variables, "LLM_EXTRA_HEADERS");
  const headers = stringifyValues({ ...accountHeaders, ...givenHeaders }, "LLM_EXTRA_HEADERS");
  return withoutUnset({
    api: read(
      `${prefix}_API`,
      MODEL_API_NAMES.join(" or "),
      (text) => MODEL_API_NAMES.find((api) => api === text.toLowerCase()),
    ),
    temperature: read(
      "LLM_TEMPERATURE",
      "a number such as 0.2",
      (text) => /^(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : undefined,
    ),
    maxTokens: readIntegerVariable(variables, "LLM_MAX_TOKENS", 0) || undefined,
    reasoningEffort: variable(variables, "LLM_REASONING_EFFORT")?.toLowerCase(),
    sendReasoning: read("LLM_SEND_REASONING", "true or false", parseBoolean),
    extraBody: readJsonVariable(variables, "LLM_EXTRA_BODY"),
    extraHeaders: headers,
    extraQuery: stringifyValues(readJsonVariable(variables, "LLM_EXTRA_QUERY") ?? {}, "LLM_EXTRA_QUERY"),
    fallbackModels: variable(variables, "LLM_FALLBACK_MODELS")?.split(/[\s,]+/).filter(Boolean),
    firstTokenTimeoutMs: timeout("LLM_FIRST_TOKEN_TIMEOUT"),
    idleTimeoutMs: timeout("LLM_IDLE_TIMEOUT"),
    maxAttempts: readIntegerVariable(variables, "LLM_MAX_ATTEMPTS", 1),
  });
}

export function readIntegerVariable(variables: Environment, name: string, least: number): number | undefined {
  return parseVariable(variables, name, `a whole number of at least ${least}`, (text) => {
    const value = /^\d[\d_]{0,14}$/.test(text) ? Number(text.replaceAll("_", "")) : -1;
    return value >= least ? value : undefined;
  });
}

/** The file that `<P>_CLIENT_CERT` or `<P>_CLIENT_KEY` names, unless it holds the PEM text itself. */
export function resolvePemPath(value: string | undefined, places: Places): string | undefined {
  return value && !value.includes("-----BEGIN") ? absolutePath(value, places) : undefined;
}

function readClientCertificate(
  variables: Environment,
  prefix: string,
  places: Places,
): ModelSettings["clientCertificate"] {
  const [cert, key] = ["CERT", "KEY"].map((part) => {
    const name = `${prefix}_CLIENT_${part}`;
    const path = resolvePemPath(variable(variables, name), places);
    if (path === undefined) return variable(variables, name);
    try {
      // A value this long is probably a key in another encoding, so the error must not quote it.
      if (path.length > MAX_PATH_CHARS) throw new Error("expected the path of a PEM file, or PEM text");
      const text = readText(path);
      if (text === undefined) throw new Error(`${path} does not exist`);
      return text;
    } catch (error) {
      throw settingsError(`${name}: ${messageOf(error)}`);
    }
  });
  if (cert === undefined && key === undefined) return undefined;
  if (!cert?.includes("CERTIFICATE-----")) {
    throw settingsError(`${prefix}_CLIENT_CERT must name a certificate in PEM form`);
  }
  // The certificate's file may hold the key too.
  if ((key ?? cert).includes("PRIVATE KEY-----")) return { cert, key: key ?? cert };
  throw settingsError(`${prefix}_CLIENT_KEY must name the certificate's private key in PEM form`);
}

function parseVariable<T>(
  variables: Environment,
  name: string,
  expected: string,
  parse: (text: string) => T | undefined,
): T | undefined {
  const text = variable(variables, name);
  if (text === undefined) return undefined;
  const value = parse(text);
  if (value === undefined) throw settingsError(`${name} must be ${expected}, not "${oneLine(text, 20)}"`);
  return value;
}

/** The error quotes nothing, since these variables carry keys. */
function readJsonVariable(variables: Environment, name: string): JsonObject | undefined {
  const text = variable(variables, name);
  if (text === undefined) return undefined;
  const value = tryParseJson(text);
  if (isJsonObject(value)) return value;
  throw settingsError(`${name} must be a JSON object; in a .env file, write it as ${name}='{"name": "value"}'`);
}

function stringifyValues(values: JsonObject, name: string): Record<string, string> | undefined {
  const entries = Object.entries(values).map(([key, value]) => {
    if (typeof value === "object") throw settingsError(`${name}: the value of "${oneLine(key, 40)}" must be text`);
    return [key, String(value)];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function settingsError(message: string): AgentaoError {
  return new AgentaoError({ type: "runtime_error", message });
}
