import type { Message } from "../core/messages.ts";
import type { ModelRequest, ModelSettings } from "../core/ports/model.ts";
import { type AttemptFailure, firstNumber, statedWindow } from "./failure.ts";

/** How requests must be written for one model, as learned from what its server refused. */
export type Dialect = Readonly<{
  maxTokens?: number;
  maxTokensField: "max_tokens" | "max_completion_tokens";
  stream: boolean;
  sendReasoning: boolean;
  /** If false, the system text is sent as a user message. */
  systemRole: boolean;
  simpleSchemas: boolean;
  omittedFields: readonly string[];
  /** Messages whose images the server refused. Each image is replaced by a tag that names it. */
  textOnlyMessages: readonly Message[];
}>;

/** A change that may get a refused request accepted. It has a warning if the user loses something by it. */
export type Adaptation = { change: Partial<Dialect>; warning?: string };

const OPTIONAL_FIELDS = ["temperature", "stream_options", "tool_choice", "include", "store"];
const SMALLEST_USEFUL_OUTPUT_LIMIT = 512;

export function initialDialect({ maxTokens, sendReasoning = true }: ModelSettings): Dialect {
  return {
    maxTokens: maxTokens || undefined,
    maxTokensField: "max_tokens",
    stream: true,
    sendReasoning,
    systemRole: true,
    simpleSchemas: false,
    omittedFields: [],
    textOnlyMessages: [],
  };
}

/** The changes that the server's error suggests, the likeliest first. Some may not alter the request at hand. */
export function* suggestAdaptations(
  failure: AttemptFailure,
  dialect: Dialect,
  request: ModelRequest,
): Generator<Adaptation> {
  const { status = 400, matchText = "" } = failure.serverError ?? {};
  if (![400, 404, 413, 415, 422, 500, 501].includes(status)) return;
  // During an outage, a needless change would be kept if the next attempt happened to succeed.
  if (failure.kind === "busy" && /overload|unavailable|temporar|later|rate.?limit/i.test(matchText)) return;
  const limit = smallerOutputLimit(failure, matchText, dialect.maxTokens);
  if (limit) {
    const warning =
      `The server refused an output limit of ${dialect.maxTokens} tokens (LLM_MAX_TOKENS); using ${limit}`;
    yield { change: { maxTokens: limit }, warning };
  }
  if (failure.kind === "overflow") return;
  if (/max_tokens/.test(matchText) && /max_completion_tokens/.test(matchText)) {
    yield { change: { maxTokensField: "max_completion_tokens" } };
  }
  if (/support|deprecated|unknown|unrecognized|unexpected|not (permitted|allowed)|extra|only/i.test(matchText)) {
    for (const field of OPTIONAL_FIELDS.filter((field) => new RegExp(`\\b${field}\\b`, "i").test(matchText))) {
      const warning = field === "temperature"
        ? "The model takes no temperature; LLM_TEMPERATURE is ignored"
        : undefined;
      yield { change: { omittedFields: [...dialect.omittedFields, field] }, warning };
    }
    if (/\bstream(ing)?\b/i.test(matchText)) yield { change: { stream: false } };
    if (/system (role|message|prompt|instruction)|developer instruction/i.test(matchText)) {
      yield { change: { systemRole: false } };
    }
  }
  // The last pattern is for gpt-oss's chat template, which takes text or reasoning beside a call, but not both.
  if (/reasoning(?![_. ]effort)|encrypted.content|content and thinking/i.test(matchText)) {
    yield { change: { sendReasoning: false } };
  }
  if (/image|\bvision|multi.?modal|content.{0,40}must be a string/i.test(matchText)) {
    yield {
      change: {
        textOnlyMessages: request.messages.filter((message) => message.role === "user" && message.images?.length),
      },
      warning: "The model refused the images, so it is only told their names",
    };
  }
  if (/grammar|schema|pattern|regex|repetition|function_declarations/i.test(matchText)) {
    yield {
      change: { simpleSchemas: true },
      warning: "The server refused a tool's schema, so schemas are sent without patterns, formats and bounds",
    };
  }
}

/** A lower output limit, if the server objects to the one that was sent. */
function smallerOutputLimit(failure: AttemptFailure, matchText: string, limit: number | undefined): number | undefined {
  const namesValue = new RegExp(`\\b${limit}\\b`).test(matchText);
  if (!limit || !(namesValue || /max_?(completion_|output_|new_)?tokens/i.test(matchText))) return undefined;
  let smaller = limit / 2;
  if (failure.kind === "overflow") {
    const window = statedWindow(matchText) ?? Infinity;
    const prompt = firstNumber(matchText, [
      /(\d+) (?:input tokens|in the messages|of text input|tokens from the input|`inputs` tokens)/,
      /(\d+) \+ \d+ >/,
    ]);
    // If the prompt itself leaves little room, it has to be compacted, and a lower limit would not help.
    if (prompt === undefined ? limit <= window / 2 : prompt > window * 0.75) return undefined;
    smaller = Math.min(smaller, window / 4);
  } else {
    const ceiling = firstNumber(matchText, [
      /(?:at most|or equal to|<=|> |\[1, ?|maximum(?: value)? (?:is|of))[ `]*(\d+)/i,
    ]);
    if (ceiling && ceiling < limit) return ceiling;
    if (!namesValue && !/too (large|high|big)|exceed|range/i.test(matchText)) return undefined;
  }
  return smaller >= SMALLEST_USEFUL_OUTPUT_LIMIT ? Math.floor(smaller) : undefined;
}
