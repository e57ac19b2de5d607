// The SDK would read the `OTEL_*` variables from the process. Each agent has its own environment, so we read them.
import type { Environment } from "../../base/json.ts";
import { percentDecoded } from "../../base/text.ts";
import { parseHttpUrl } from "../../base/urls.ts";
import { VERSION } from "../../base/version.ts";
import { otlpVariable } from "../../config/telemetry.ts";
import { messageOf } from "../../core/errors.ts";
import * as otel from "../../libs/opentelemetry.ts";
import type { HttpOptions } from "../../net/http.ts";

/** Where spans go, and how. */
export type Destination = ReturnType<typeof readDestination>;

/** Throws if a variable cannot be used. The message names it, and never quotes what may be a secret. */
export function telemetrySettings(environment: Environment) {
  const number = (name: string) => parseNumber(name, environment[name]);
  const carrier = { traceparent: environment.TRACEPARENT?.trim(), tracestate: environment.TRACESTATE?.trim() };
  const serviceName = environment.OTEL_SERVICE_NAME?.trim();
  return {
    destination: readDestination(environment),
    resource: {
      "service.name": "agentao",
      "service.version": VERSION,
      ...Object.fromEntries(parsePairs("OTEL_RESOURCE_ATTRIBUTES", environment.OTEL_RESOURCE_ATTRIBUTES)),
      ...serviceName && { "service.name": serviceName },
    },
    sampler: createSampler(environment),
    // The parent is the caller's span, if `TRACEPARENT` names one.
    parent: new otel.W3CTraceContextPropagator().extract(otel.ROOT_CONTEXT, carrier, otel.defaultTextMapGetter),
    batchDelayMs: number("OTEL_BSP_SCHEDULE_DELAY") ?? 5000,
    maxAttributeChars: number("OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT") ??
      number("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT") ?? 32_768,
    capturesContent: /^\s*(true|span_only|span_and_event)\s*$/i.test(
      environment.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? "",
    ),
  };
}

function readDestination(environment: Environment) {
  const timeout = otlpVariable(environment, "TIMEOUT");
  const protocol = otlpVariable(environment, "PROTOCOL");
  const compression = otlpVariable(environment, "COMPRESSION");
  return {
    url: parseUrl(environment),
    headers: parseHeaders(environment),
    protocol: protocol ? oneOf(protocol, ["http/protobuf", "http/json"]) : "http/protobuf" as const,
    gzip: compression !== undefined && oneOf(compression, ["gzip", "none"]) === "gzip",
    timeoutMs: timeout && parseNumber(timeout.name, timeout.value) || 10_000,
    http: readHttpOptions(environment),
  };
}

function parseUrl(environment: Environment): URL {
  const { name, value } = otlpVariable(environment, "ENDPOINT") ?? { name: "", value: "http://localhost:4318" };
  const url = parseHttpUrl(value);
  if (!url) throw new Error(`${name} must be an http:// or https:// URL`);
  if (!name.includes("_TRACES_")) url.pathname = url.pathname.replace(/\/?$/, "/v1/traces");
  return url;
}

function parseHeaders(environment: Environment): Headers {
  const headers = new Headers({ "user-agent": `agentao/${VERSION}` });
  for (const name of ["OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"]) {
    for (const [header, value] of parsePairs(name, environment[name])) {
      try {
        headers.set(header, value);
      } catch {
        throw new Error(`${name} holds a character that an HTTP header cannot`);
      }
    }
  }
  return headers;
}

function readHttpOptions(environment: Environment): HttpOptions {
  const [authority, cert, key] = ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"].map((setting) => {
    const named = otlpVariable(environment, setting);
    try {
      return named && { path: named.value, text: Deno.readTextFileSync(named.value) };
    } catch (error) {
      throw new Error(`The file in ${named?.name} cannot be read: ${messageOf(error)}`);
    }
  });
  if (!cert !== !key) throw new Error("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and _CLIENT_KEY need each other");
  return {
    environment: authority ? { ...environment, SSL_CERT_FILE: authority.path } : environment,
    clientCertificate: cert && key && { cert: cert.text, key: key.text },
  };
}

function createSampler(environment: Environment): otel.Sampler {
  const samplers = {
    always_on: () => new otel.AlwaysOnSampler(),
    always_off: () => new otel.AlwaysOffSampler(),
    traceidratio: () =>
      new otel.TraceIdRatioBasedSampler(
        parseNumber("OTEL_TRACES_SAMPLER_ARG", environment.OTEL_TRACES_SAMPLER_ARG) ?? 1,
      ),
  };
  const value = environment.OTEL_TRACES_SAMPLER?.trim().toLowerCase() || "parentbased_always_on";
  const own = value.replace(/^parentbased_/, "");
  const names = Object.keys(samplers) as (keyof typeof samplers)[];
  const root = samplers[oneOf({ name: "OTEL_TRACES_SAMPLER", value: own }, names)]();
  return own === value ? root : new otel.ParentBasedSampler({ root });
}

function parsePairs(name: string, text = ""): [string, string][] {
  return text.split(",").filter((entry) => entry.trim()).map((entry) => {
    const cut = entry.indexOf("=");
    if (cut < 1) throw new Error(`${name} must be a list of name=value pairs, with commas between them`);
    return [percentDecoded(entry.slice(0, cut).trim()), percentDecoded(entry.slice(cut + 1).trim())];
  });
}

function parseNumber(name: string, text: string | undefined): number | undefined {
  if (!text?.trim()) return undefined;
  if (!/^\s*\d{0,9}(\.\d+)?\s*$/.test(text)) throw new Error(`${name} must be a number, not "${text}"`);
  return Number(text);
}

function oneOf<const T extends string>({ name, value }: { name: string; value: string }, choices: readonly T[]): T {
  const choice = choices.find((choice) => choice === value.toLowerCase());
  if (!choice) throw new Error(`${name} must be ${choices.join(" or ")}, not "${value}"`);
  return choice;
}
