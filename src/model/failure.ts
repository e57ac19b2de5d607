import { type Json, tryParseJson } from "../base/json.ts";
import { listIn, objectIn, textIn } from "./fields.ts";

/** Why an attempt failed, which decides what is tried next. */
export type FailureKind =
  /** The model is overloaded, or its server stumbled. */
  | "busy"
  /** The connection failed or the stream was damaged. */
  | "broken"
  /** A time limit passed. */
  | "stalled"
  /** The reply holds a tool call as text, which cannot be run. */
  | "garbled"
  /** The server does not have this model. */
  | "gone"
  | "unauthorized"
  | "overflow"
  /** The same request would fail in the same way. */
  | "refused";

/** What a server said against a request. Its words may hold the key. */
export type Complaint = {
  status?: number;
  message: string;
  words: string;
  retryAfterMs?: number;
  /** What the header `x-should-retry` says, which outranks the status. */
  shouldRetry?: boolean;
};

/** One failed attempt. It never leaves the model client. */
export class AttemptFailure extends Error {
  /** The observer has already seen part of the reply. */
  afterOutput = false;

  constructor(readonly kind: FailureKind, message: string, readonly complaint?: Complaint) {
    super(message);
  }
}

/** An error status with its body. */
export function httpFailure(response: Response, body: string): AttemptFailure {
  const { status, headers } = response;
  const target = status < 400 && URL.parse(headers.get("location") ?? "", response.url);
  const complaint = target
    ? { message: `a redirect to ${target.origin}${target.pathname}, which is not followed with the key`, words: "" }
    : wordsOf(tryParseJson(body) ?? body.replace(/<[^<>]*>/g, " "));
  const advice = headers.get("x-should-retry");
  return failure(`The model server answered ${status}`, {
    ...complaint,
    status,
    retryAfterMs: retryAfterMs(headers),
    shouldRetry: advice === null ? undefined : advice === "true",
  });
}

/** An error that came in place of a reply, or in the middle of one, after status 200. */
export function reportedFailure(report: Json): AttemptFailure {
  const { code, status } = objectIn(objectIn(report).error ?? report);
  const stated = [code, status].map(Number).find((value) => value >= 400 && value < 600);
  return failure("The model server reported an error", { ...wordsOf(report), status: stated });
}

export function abandonedReply(): AttemptFailure {
  return new AttemptFailure("busy", "The model server gave up on its reply");
}

function failure(lead: string, complaint: Complaint): AttemptFailure {
  // The next sample may well parse. The complaint quotes the model, whose words say nothing about the request.
  if (isUnparsedOutput(complaint.words)) return new AttemptFailure("busy", lead, { ...complaint, words: "" });
  const retryAfterMs = complaint.retryAfterMs ?? statedWaitMs(complaint.words);
  return new AttemptFailure(kindOf(complaint), lead, { ...complaint, retryAfterMs });
}

/** The server's own tool parser choked on what the model wrote. */
function isUnparsedOutput(words: string): boolean {
  return /error parsing tool call|failed to parse (tool call|input at pos)|\btool_use_failed\b/i.test(words);
}

/** The message for a person, and that with the error's codes for matching. An echo of the request is in neither. */
function wordsOf(body: Json): { message: string; words: string } {
  const outer = objectIn(listIn(body)[0] ?? body);
  const error = objectIn(outer.error ?? outer);
  const details = listIn(outer.detail).map(objectIn).map(({ loc, msg }) => `${listIn(loc).join(".")}: ${msg}`);
  const said = [body, outer.error, error.message, outer.detail, details.join("; ")].map(textIn).find(Boolean);
  // A gateway puts the words of the provider behind it in `metadata.raw`.
  const message = [said ?? (body ? JSON.stringify(body) : ""), textIn(objectIn(error.metadata).raw)].join(" ").trim();
  const codes = [error.code, error.type, error.param].map(textIn);
  return { message, words: [message.slice(0, 4000), ...codes, error.n_ctx ? `n_ctx: ${error.n_ctx}` : ""].join(" ") };
}

function kindOf({ status, words }: Complaint): FailureKind {
  if (status === 401) return "unauthorized";
  if (/insufficient_quota/.test(words)) return "refused";
  if (status === 429 || /rate.?limit|throttl|per (minute|day)|too many requests/i.test(words)) return "busy";
  if (status === 413 || isOverflow(words)) return "overflow";
  const missing =
    /model_not_found|DeploymentNotFound|(invalid|unknown|no such) model|model\b.{0,120}\b(not found|does not exist|decommissioned|retired)/i;
  if (status === 410 || missing.test(words) || (status === 404 && /model|endpoints/i.test(words))) return "gone";
  // llama.cpp answers 500 to what its chat template or its flags will refuse every time.
  if (/raise_exception|Jinja Exception|requires --jinja/.test(words)) return "refused";
  if (status === undefined) {
    return /overload|unavailable|time.?d?.?out|try again|temporar|internal|server.?error|upstream|disconnect/i.test(
        words,
      )
      ? "busy"
      : "refused";
  }
  return [408, 409, 425].includes(status) || (status >= 500 && status !== 501) ? "busy" : "refused";
}

function isOverflow(words: string): boolean {
  return [
    /context.(length|window|size|limit).{0,40}(exceed|overflow|is only)|maximum (context|prompt|model) length/i,
    /(exceed|greater than|larger than|longer than).{0,60}context.(length|window|size|limit)/i,
    /(prompt|input|request|conversation)( is| was)? too (long|large)|too many (input )?tokens|request_too_large/i,
    /tokens to keep|trying to keep the first|reduce the length of the (messages|prompt)/i,
    /token count.{0,40}exceeds|exceeded.{0,20}token limit|exceeds the max_model_len|`max_new_tokens` must be <=/i,
    /prompt \(\d+ tokens\) is too long|max_tokens must be at least 1, got -\d/i,
  ].some((wording) => wording.test(words));
}

/** The size of the model's window, if the complaint states it. */
export function statedWindow(words: string): number | undefined {
  return firstNumber(words, [
    /n_ctx\W{1,3}(\d+)/,
    /(?:maximum (?:context|prompt|model) length|context (?:length|size|window)|token limit|tokens allowed)(?: is| of|:)?(?: only)? \(?(\d[\d,]*)/i,
    /\d(?: tokens)? > (\d+)/,
    /(?:must be <=|too long and exceeds limit of) (\d+)/,
  ]);
}

/** The number that the first fitting pattern captures. */
export function firstNumber(words: string, patterns: readonly RegExp[]): number | undefined {
  const digits = patterns.values().map((pattern) => pattern.exec(words)?.[1]).find(Boolean);
  return Number(digits?.replaceAll(",", "")) || undefined;
}

function retryAfterMs(headers: Headers): number | undefined {
  const value = headers.get("retry-after") ?? "";
  const waitMs = parseFloat(headers.get("retry-after-ms") ?? "") ||
    (/^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now());
  // A date in the past only shows that the clocks differ. Not waiting at all would use up the attempts at once.
  return waitMs >= 0 ? waitMs : undefined;
}

/** A rate limit that is reported inside a stream has no headers, so its wait is only in its words. */
function statedWaitMs(words: string): number | undefined {
  const [, minutes = 0, amount, unit] = /(?:try again in|retry after|retry in) (?:(\d+)m)?(\d+(?:\.\d+)?) ?(ms|s)/i
    .exec(words) ?? [];
  return amount ? Math.ceil(Number(minutes) * 60_000 + Number(amount) * (unit === "ms" ? 1 : 1000)) : undefined;
}
