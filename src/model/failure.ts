import { asObject, type Json, tryParseJson } from "../base/json.ts";
import { retryAfterMs } from "../net/retry_after.ts";
import { asList, asString } from "./fields.ts";

/** Why an attempt failed, which decides what is tried next. */
export type FailureKind =
  /** The model is overloaded, or its server had a temporary error. */
  | "busy"
  /** A rate limit holds for now. */
  | "limited"
  /** Nothing listens at a port of this machine, and nothing has before. */
  | "offline"
  /** The connection failed or the stream was damaged. */
  | "broken"
  /** A time limit passed. */
  | "stalled"
  /** The reply holds a tool call as text, which cannot be run. */
  | "garbled"
  /** The server does not have this model. */
  | "gone"
  | "unauthorized"
  /** The request does not fit the context window. */
  | "overflow"
  /** The same request would fail in the same way. */
  | "refused";

/** An error that the server reported. Its texts are not masked, and may hold the key. */
export type ServerError = {
  status?: number;
  /** For the user. */
  message: string;
  /** The message and the error codes, for matching against known errors. */
  matchText: string;
  retryAfterMs?: number;
  /** What the header `x-should-retry` says, which outranks the status. */
  shouldRetry?: boolean;
};

/** One failed attempt. It never leaves the model client. */
export class AttemptFailure extends Error {
  /** The observer has already seen part of the reply. */
  afterOutput = false;

  constructor(readonly kind: FailureKind, message: string, readonly serverError?: ServerError) {
    super(message);
  }
}

/** The failure for a response with an error status. */
export function httpFailure(response: Response, body: string): AttemptFailure {
  const { status, headers } = response;
  const target = status < 400 && URL.parse(headers.get("location") ?? "", response.url);
  const serverError = target
    ? { message: `a redirect to ${target.origin}${target.pathname}, which is not followed with the key`, matchText: "" }
    : parseErrorBody(tryParseJson(body) ?? body.replace(/<[^<>]*>/g, " "));
  const advice = headers.get("x-should-retry");
  return classifiedFailure(`The model server answered ${status}`, {
    ...serverError,
    status,
    retryAfterMs: retryAfterMs(headers),
    shouldRetry: advice === null ? undefined : advice === "true",
  });
}

/** The failure for an error that came after status 200, in place of a reply or in the middle of one. */
export function reportedFailure(report: Json): AttemptFailure {
  const { code, status } = asObject(asObject(report).error ?? report);
  const stated = [code, status].map(Number).find((value) => value >= 400 && value < 600);
  return classifiedFailure("The model server reported an error", { ...parseErrorBody(report), status: stated });
}

function classifiedFailure(lead: string, serverError: ServerError): AttemptFailure {
  // A retry may well give output that parses. The error quotes the model, so its text is not matched any further.
  if (isUnparsedOutput(serverError.matchText)) {
    return new AttemptFailure("busy", lead, { ...serverError, matchText: "" });
  }
  const retryAfterMs = serverError.retryAfterMs ?? statedWaitMs(serverError.matchText);
  return new AttemptFailure(classify(serverError), lead, { ...serverError, retryAfterMs });
}

/** Whether the server's own tool-call parser failed on the model's output. */
function isUnparsedOutput(matchText: string): boolean {
  return /error parsing tool call|failed to parse (tool call|input at pos)|\btool_use_failed\b/i.test(matchText);
}

/** Finds the error in any of the body shapes that servers use. Fields that echo the request are left out. */
function parseErrorBody(body: Json): { message: string; matchText: string } {
  const outer = asObject(asList(body)[0] ?? body);
  const error = asObject(outer.error ?? outer);
  const details = asList(outer.detail).map(asObject).map(({ loc, msg }) => `${asList(loc).join(".")}: ${msg}`);
  const said = [body, outer.error, error.message, outer.detail, details.join("; ")].map(asString).find(Boolean);
  // A gateway puts the upstream provider's error in `metadata.raw`.
  const message = [said ?? (body ? JSON.stringify(body) : ""), asString(asObject(error.metadata).raw)].join(" ").trim();
  const codes = [error.code, error.type, error.param].map(asString);
  return {
    message,
    matchText: [message.slice(0, 4000), ...codes, error.n_ctx ? `n_ctx: ${error.n_ctx}` : ""].join(" "),
  };
}

function classify({ status, matchText }: ServerError): FailureKind {
  if (status === 401 || ([400, 403].includes(status ?? 400) && isWrongKey(matchText))) return "unauthorized";
  if (/insufficient_quota|credit balance|insufficient (balance|credits)/i.test(matchText)) return "refused";
  if (exceededTokenRate(matchText)) return "overflow";
  const limited = /rate.?limit|throttl|per (minute|day)|too many requests|rate increased too quickly/i;
  if (status === 429 || limited.test(matchText)) return "limited";
  if (status === 413 || isOverflow(matchText)) return "overflow";
  if (status === 410 || isWrongModel(matchText) || (status === 404 && /model|endpoints/i.test(matchText))) {
    return "gone";
  }
  // llama.cpp answers 500 to what its chat template or its flags will refuse every time.
  if (/raise_exception|Jinja Exception|requires --jinja/.test(matchText)) return "refused";
  // The server had accepted the request, so its error is taken to pass unless it blames the request.
  if (status === undefined) return blamesRequest(matchText) ? "refused" : "busy";
  return [408, 409, 425].includes(status) || (status >= 500 && status !== 501) ? "busy" : "refused";
}

/** Gemini, xAI, Bedrock and a LiteLLM with no database do not answer a wrong key with 401. */
function isWrongKey(matchText: string): boolean {
  return /(incorrect|invalid) api.?key|api.?key (is )?(not valid|invalid|expired)|valid api.?key|authentication.(error|failed)|security token.{0,40}(invalid|expired)|no connected db|ExpiredToken|signature we calculated/i
    .test(matchText);
}

function isWrongModel(matchText: string): boolean {
  return [
    /model_not_found|DeploymentNotFound|(invalid|unknown|no such) model|not a valid model|model not exist/i,
    /model\b.{0,120}\b(not found|does not exist|decommissioned|retired)|supported (API )?model names/i,
    // Bedrock serves most models only under the id of an inference profile.
    /model identifier is invalid|on-demand throughput isn.t supported/i,
  ].some((pattern) => pattern.test(matchText));
}

function blamesRequest(matchText: string): boolean {
  return /invalid|bad.?request|validation|unsupported|not (supported|allowed)|permission|forbidden|policy|filter|moderat|billing/i
    .test(matchText);
}

/** The limit on tokens per minute, if this one request is above it, so that no wait can help. */
function exceededTokenRate(matchText: string): number | undefined {
  const [, limit, requested] = /tokens per min.{0,40}?Limit:? (\d+).{0,40}?Requested:? ~?(\d+)/i.exec(matchText) ?? [];
  return Number(requested) > Number(limit) ? Number(limit) : undefined;
}

function isOverflow(matchText: string): boolean {
  return [
    /context.(length|window|size|limit).{0,40}(exceed|overflow|is only)|maximum (context|prompt|model) length/i,
    /(exceed|greater than|larger than|longer than).{0,60}context.(length|window|size|limit)/i,
    /(prompt|input|request|conversation)( is| was)? too (long|large)|too many (input )?tokens|request_too_large/i,
    /tokens to keep|trying to keep the first|reduce the length of the (messages|prompt)/i,
    /token count.{0,40}exceeds|exceeded.{0,20}token limit|exceeds the max_model_len|`max_new_tokens` must be <=/i,
    /prompt \(\d+ tokens\) is too long|max_tokens must be at least 1, got -\d/i,
    /exceeds (the )?max(imum)? (allowed )?(input )?length|range of input length|configured context size|exceed context limit/i,
  ].some((pattern) => pattern.test(matchText));
}

/** The other one of OpenAI's two APIs, if the server says that the model needs it. */
export function demandedApi({ kind, serverError }: AttemptFailure): "chat" | "responses" | undefined {
  if (kind !== "refused" && kind !== "gone") return undefined;
  const { matchText = "" } = serverError ?? {};
  if (/(use|only (supported|available) (in|on|via|with)) (the )?\W?(\/?v1\/responses|responses API)/i.test(matchText)) {
    return "responses";
  }
  if (
    /chatCompletion operation does not work|not (supported|accessible) (in|via) the \S*chat\/completions/i.test(
      matchText,
    )
  ) {
    return "responses";
  }
  return /(not supported (with|by|in)|does not support) (the )?responses API|responses operation does not work/i.test(
      matchText,
    )
    ? "chat"
    : undefined;
}

/** The size of the model's context window, if the error states it. */
export function statedWindow(matchText: string): number | undefined {
  return exceededTokenRate(matchText) ?? firstNumber(matchText, [
    /n_ctx\W{1,3}(\d+)/,
    /(?:maximum (?:context|prompt|model) length|context (?:length|size|window)|token limit|tokens allowed)(?: is| of|:)?(?: only)? \(?(\d[\d,]*)/i,
    /\d(?: tokens)? > (\d+)/,
    /(?:must be <=|too long and exceeds limit of) (\d+)/,
    /(?:maximum allowed (?:input )?length(?: of)? \(?|input length should be \[1, ?)(\d[\d,]*)/i,
  ]);
}

/** The number that the first matching pattern captures. */
export function firstNumber(matchText: string, patterns: readonly RegExp[]): number | undefined {
  const digits = patterns.values().map((pattern) => pattern.exec(matchText)?.[1]).find(Boolean);
  return Number(digits?.replaceAll(",", "")) || undefined;
}

/** A rate limit that is reported inside a stream has no headers, so the wait is only in its message. */
function statedWaitMs(matchText: string): number | undefined {
  const [, minutes = 0, amount, unit] = /(?:try again in|retry after|retry in) (?:(\d+)m)?(\d+(?:\.\d+)?) ?(ms|s)/i
    .exec(matchText) ?? [];
  return amount ? Math.ceil(Number(minutes) * 60_000 + Number(amount) * (unit === "ms" ? 1 : 1000)) : undefined;
}
