import { type Environment, isJsonObject, type JsonObject, tryParseJson } from "../../base/json.ts";
import { absolutePath } from "../../base/paths.ts";
import { oneLine } from "../../base/text.ts";
import { AgentaoError, messageOf } from "../../core/errors.ts";
import type { OperatorContext, Places } from "../../core/places.ts";
import { MODEL_API_NAMES, type ModelSettings } from "../../core/ports/model.ts";
import { readText } from "../../os/files.ts";
import { booleanIn } from "../documents/validation.ts";
import { durationMs } from "../duration.ts";
import { variable } from "../env_file.ts";
import { keyCommandSource } from "../key_command.ts";
import { isHttpUrl, withoutUnset } from "../schemas.ts";
import { WELL_KNOWN_URLS } from "./providers.ts";

const MAX_PATH_CHARS = 250;

/** Something is missing, as on a fresh machine, rather than wrong. */
export class IncompleteSettingsError extends AgentaoError {
  constructor(message: string) {
    super({ type: "runtime_error", message });
  }
}

/** Reads one provider's variables. What `overrides` gives wins. */
export function modelSettingsFrom(
  variables: Environment,
  prefix: string,
  overrides: Partial<ModelSettings>,
  surroundings: OperatorContext,
): ModelSettings {
  const own = (suffix: string) => variable(variables, `${prefix}_${suffix}`);
  const keyCommand = overrides.apiKey === undefined ? own("API_KEY_COMMAND") : undefined;
  const apiKeySource = overrides.apiKeySource ?? (keyCommand ? keyCommandSource(keyCommand, surroundings) : undefined);
  const apiKey = overrides.apiKey ?? (apiKeySource ? undefined : own("API_KEY"));
  const givenUrl = overrides.baseUrl ?? own("BASE_URL");
  const baseUrl = givenUrl ?? WELL_KNOWN_URLS[prefix];
  const model = overrides.model ?? own("MODEL");

  const lacksKey = !givenUrl && baseUrl && !apiKey && !apiKeySource;
  if (!model || !baseUrl || lacksKey) {
    const missing = [lacksKey && "API_KEY", !baseUrl && "BASE_URL", !model && "MODEL"].filter(Boolean);
    const where = surroundings.isolated ? "(an isolated run reads no .env file)" : 'or run "agentao init"';
    throw new IncompleteSettingsError(
      `No model is set up: set ${missing.map((suffix) => `${prefix}_${suffix}`).join(" and ")} ${where}` +
        (lacksKey ? `. A server of your own needs ${prefix}_BASE_URL and no key` : ""),
    );
  }
  if (!isHttpUrl(baseUrl)) {
    throw unusable(`${overrides.baseUrl ? "The base URL" : `${prefix}_BASE_URL`} must be an http:// or https:// URL`);
  }
  if (apiKey && !/^[ -~]+$/.test(apiKey)) {
    throw unusable(`${prefix}_API_KEY holds a line break or another character that no key has; copy it again`);
  }
  return withoutUnset({
    ...tuningFrom(variables, prefix),
    clientCertificate: clientCertificate(variables, prefix, surroundings),
    ...withoutUnset(overrides),
    provider: prefix,
    model,
    baseUrl,
    apiKey,
    apiKeySource,
  });
}

/** The settings that are optional. Throws on the first value that makes no sense. */
export function tuningFrom(variables: Environment, prefix: string): Partial<ModelSettings> {
  const read = <T>(name: string, expected: string, parse: (text: string) => T | undefined) =>
    parsedVariable(variables, name, expected, parse);
  const timeout = (name: string) => read(name, "a number of seconds", durationMs);
  const account = prefix !== "OPENAI" ? {} : withoutUnset({
    "OpenAI-Organization": variable(variables, "OPENAI_ORG_ID"),
    "OpenAI-Project": variable(variables, "OPENAI_PROJECT_ID"),
  });
  const headers = textsOf({ ...account, ...jsonVariable(variables, "LLM_EXTRA_HEADERS") }, "LLM_EXTRA_HEADERS");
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
    maxTokens: wholeVariable(variables, "LLM_MAX_TOKENS", 0) || undefined,
    reasoningEffort: variable(variables, "LLM_REASONING_EFFORT")?.toLowerCase(),
    sendReasoning: read("LLM_SEND_REASONING", "true or false", booleanIn),
    extraBody: jsonVariable(variables, "LLM_EXTRA_BODY"),
    extraHeaders: headers,
    extraQuery: textsOf(jsonVariable(variables, "LLM_EXTRA_QUERY") ?? {}, "LLM_EXTRA_QUERY"),
    fallbackModels: variable(variables, "LLM_FALLBACK_MODELS")?.split(/[\s,]+/).filter(Boolean),
    firstTokenTimeoutMs: timeout("LLM_FIRST_TOKEN_TIMEOUT"),
    idleTimeoutMs: timeout("LLM_IDLE_TIMEOUT"),
    maxAttempts: wholeVariable(variables, "LLM_MAX_ATTEMPTS", 1),
  });
}

export function wholeVariable(variables: Environment, name: string, least: number): number | undefined {
  return parsedVariable(variables, name, `a whole number of at least ${least}`, (text) => {
    const value = /^\d[\d_]{0,14}$/.test(text) ? Number(text.replaceAll("_", "")) : -1;
    return value >= least ? value : undefined;
  });
}

/** The file that `<P>_CLIENT_CERT` or `<P>_CLIENT_KEY` names, unless it holds the PEM text itself. */
export function pemFile(value: string | undefined, places: Places): string | undefined {
  return value && !value.includes("-----BEGIN") ? absolutePath(value, places) : undefined;
}

function clientCertificate(variables: Environment, prefix: string, places: Places): ModelSettings["clientCertificate"] {
  const [cert, key] = ["CERT", "KEY"].map((part) => {
    const name = `${prefix}_CLIENT_${part}`;
    const path = pemFile(variable(variables, name), places);
    if (path === undefined) return variable(variables, name);
    try {
      // So long a path is a key in some other form, which no message may repeat.
      if (path.length > MAX_PATH_CHARS) throw new Error("expected the path of a PEM file, or PEM text");
      const text = readText(path);
      if (text === undefined) throw new Error(`${path} does not exist`);
      return text;
    } catch (error) {
      throw unusable(`${name}: ${messageOf(error)}`);
    }
  });
  if (cert === undefined && key === undefined) return undefined;
  if (!cert?.includes("CERTIFICATE-----")) throw unusable(`${prefix}_CLIENT_CERT must name a certificate in PEM form`);
  // One file may hold both.
  if ((key ?? cert).includes("PRIVATE KEY-----")) return { cert, key: key ?? cert };
  throw unusable(`${prefix}_CLIENT_KEY must name the certificate's private key in PEM form`);
}

function parsedVariable<T>(
  variables: Environment,
  name: string,
  expected: string,
  parse: (text: string) => T | undefined,
): T | undefined {
  const text = variable(variables, name);
  if (text === undefined) return undefined;
  const value = parse(text);
  if (value === undefined) throw unusable(`${name} must be ${expected}, not "${oneLine(text, 20)}"`);
  return value;
}

/** The error quotes nothing, since these variables carry keys. */
function jsonVariable(variables: Environment, name: string): JsonObject | undefined {
  const text = variable(variables, name);
  if (text === undefined) return undefined;
  const value = tryParseJson(text);
  if (isJsonObject(value)) return value;
  throw unusable(`${name} must be a JSON object; in a .env file, write it as ${name}='{"name": "value"}'`);
}

function textsOf(values: JsonObject, name: string): Record<string, string> | undefined {
  const entries = Object.entries(values).map(([key, value]) => {
    if (typeof value === "object") throw unusable(`${name}: the value of "${oneLine(key, 40)}" must be text`);
    return [key, String(value)];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function unusable(message: string): AgentaoError {
  return new AgentaoError({ type: "runtime_error", message });
}
