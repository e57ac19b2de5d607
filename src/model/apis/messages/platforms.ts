// Where the Messages API is served. The platforms differ in their URLs and keys, and in a few fields of the body.
import type { ModelSettings } from "../../../core/ports/model.ts";
import type { Messages } from "../../../libs/types/anthropic.ts";
import type { Dialect } from "../../dialect.ts";
import { modelError, parseBaseUrl, providerVariable, requestHeaders } from "../../endpoint.ts";
import type { HttpRequest, ModelApi } from "../api.ts";

type Platform = Pick<ModelApi, "replyUrl" | "modelListUrl" | "headers"> & {
  /** The fields that name the model and the API's version and ask for a stream, unless the URL or a header does. */
  envelope(
    settings: ModelSettings,
    dialect: Dialect,
  ): Partial<Pick<Messages.MessageCreateParams, "model" | "stream">> & { anthropic_version?: string };
};

const API_VERSION = "2023-06-01";

/** Anthropic itself, and the gateways and servers that have its paths. */
const direct: Platform = {
  replyUrl: (settings) => directUrl(settings, "messages"),
  modelListUrl(settings) {
    const url = directUrl(settings, "models");
    url.searchParams.set("limit", "1000");
    return url;
  },
  headers(settings, key, request) {
    // Anthropic takes a key in `x-api-key`, and an OAuth token as a bearer token. Gateways read one or the other.
    const isToken = /^(eyJ|sk-ant-oat)/.test(key ?? "");
    const isAnthropic = request.url.hostname === "api.anthropic.com";
    const headers = {
      "anthropic-version": API_VERSION,
      "x-api-key": isToken ? undefined : key,
      authorization: isToken || !isAnthropic ? bearer(key) : undefined,
    };
    return signedIfNeeded(settings, key, request, requestHeaders(settings, headers));
  },
  envelope: ({ model }, { stream }) => ({ model, stream: stream || undefined }),
};

const vertex: Platform = {
  replyUrl(settings, { stream }) {
    const url = parseBaseUrl(settings);
    const location = /^.*\/projects\/[^/]+\/locations\/[^/]+/.exec(url.pathname)?.[0];
    if (!location) {
      throw modelError(
        `${providerVariable(settings, "BASE_URL")} must name the project and the region, as in ` +
          "https://aiplatform.googleapis.com/v1/projects/my-project/locations/global",
      );
    }
    const action = stream ? "streamRawPredict" : "rawPredict";
    url.pathname = `${location}/publishers/anthropic/models/${pathSegment(settings.model)}:${action}`;
    return url;
  },
  modelListUrl: () => noModelList("Vertex"),
  headers: (settings, key) => requestHeaders(settings, { authorization: bearer(key) }),
  envelope: (_settings, { stream }) => ({ anthropic_version: "vertex-2023-10-16", stream: stream || undefined }),
};

const bedrock: Platform = {
  replyUrl(settings, { stream }) {
    const url = parseBaseUrl(settings);
    const root = url.pathname.replace(/(\/model\/.*)?\/*$/, "");
    url.pathname = `${root}/model/${pathSegment(settings.model)}/${stream ? "invoke-with-response-stream" : "invoke"}`;
    return url;
  },
  modelListUrl: () => noModelList("Bedrock"),
  headers: (settings, key, request) =>
    signedIfNeeded(settings, key, request, requestHeaders(settings, { authorization: bearer(key) })),
  envelope: () => ({ anthropic_version: "bedrock-2023-05-31" }),
};

export function platformOf(settings: ModelSettings): Platform {
  const { hostname, pathname } = parseBaseUrl(settings);
  if (settings.provider === "VERTEX" || /\/projects\/[^/]+\/locations\//.test(pathname)) return vertex;
  // Bedrock also serves Anthropic's own paths, below `/anthropic`.
  if (/\/anthropic(\/v1)?(\/messages)?\/*$/.test(pathname)) return direct;
  return settings.provider === "BEDROCK" || /(^|\.)bedrock-runtime[.-]/.test(hostname) ? bedrock : direct;
}

/** Anthropic's SDKs take a base URL without `/v1`, and OpenAI's take one with it, so both forms are in use. */
function directUrl(settings: ModelSettings, operation: string): URL {
  const url = parseBaseUrl(settings);
  url.pathname = `${url.pathname.replace(/(\/v1)?(\/messages)?\/*$/, "")}/v1/${operation}`;
  return url;
}

/** The ids of Bedrock's and Vertex's models hold `:` and `@`, which stay, and an ARN holds a `/`, which must not. */
function pathSegment(model: string): string {
  return model.replace(/[^:@]+/g, encodeURIComponent);
}

function bearer(key: string | undefined): string | undefined {
  return key && `Bearer ${key}`;
}

function noModelList(platform: string): never {
  throw modelError(`${platform} does not list its models at this endpoint; take the model's id from its console`);
}

/** Adds AWS's Signature Version 4, if the settings have AWS credentials and there is no key. */
async function signedIfNeeded(
  settings: ModelSettings,
  key: string | undefined,
  { url, body }: HttpRequest,
  headers: Headers,
): Promise<Headers> {
  if (key || !settings.aws) return headers;
  // The signature is valid only for the endpoint's region, whatever AWS_REGION says.
  const [, service, hostRegion] = /(bedrock-[a-z]+)(?:-fips)?\.([a-z]+(?:-[a-z]+)+-\d+)\./.exec(url.hostname) ?? [];
  const region = hostRegion ?? settings.aws.region;
  if (!region) throw modelError("Set AWS_REGION, which is part of the signature of a request to Bedrock");
  const { AwsV4Signer } = await import("../../../libs/aws_signature.ts");
  const scope = { region, service: service === "bedrock-mantle" ? service : "bedrock" };
  return (await new AwsV4Signer({ ...settings.aws, ...scope, url: url.href, headers, body }).sign()).headers;
}
