import type { Message } from "../core/messages.ts";
import type { ModelRequest, ModelSettings } from "../core/ports/model.ts";
import { type AttemptFailure, firstNumber, statedWindow } from "./failure.ts";

/** How requests must be written for one model, as learned from what its server refused. */
export type Dialect = Readonly<{
  maxTokens?: number;
  capField: "max_tokens" | "max_completion_tokens";
  stream: boolean;
  sendReasoning: boolean;
  systemRole: boolean;
  simpleSchemas: boolean;
  omittedFields: readonly string[];
  /** Messages whose images go as tags. */
  textOnly: readonly Message[];
}>;

/** A change that may get a refused request accepted. A warning is due if it costs the user something. */
export type Adaptation = { change: Partial<Dialect>; warning?: string };

const OPTIONAL_FIELDS = ["temperature", "stream_options", "tool_choice", "include", "store"];
const SMALLEST_USEFUL_CAP = 512;

export function initialDialect({ maxTokens, sendReasoning = true }: ModelSettings): Dialect {
  return {
    maxTokens: maxTokens || undefined,
    capField: "max_tokens",
    stream: true,
    sendReasoning,
    systemRole: true,
    simpleSchemas: false,
    omittedFields: [],
    textOnly: [],
  };
}

/** The changes that a complaint suggests, the likeliest first. Some may not alter the request at hand. */
export function* adaptations(failure: AttemptFailure, dialect: Dialect, request: ModelRequest): Generator<Adaptation> {
  const { status = 400, words = "" } = failure.complaint ?? {};
  if (![400, 404, 413, 415, 422, 500, 501].includes(status)) return;
  // A change that only coincided with the end of an outage would be kept.
  if (failure.kind === "busy" && /overload|unavailable|temporar|later|rate.?limit/i.test(words)) return;
  const cap = smallerCap(failure, words, dialect.maxTokens);
  if (cap) {
    const warning = `The server refused an output limit of ${dialect.maxTokens} tokens (LLM_MAX_TOKENS); using ${cap}`;
    yield { change: { maxTokens: cap }, warning };
  }
  if (failure.kind === "overflow") return;
  if (/max_tokens/.test(words) && /max_completion_tokens/.test(words)) {
    yield { change: { capField: "max_completion_tokens" } };
  }
  if (/support|deprecated|unknown|unrecognized|unexpected|not (permitted|allowed)|extra|only/i.test(words)) {
    for (const field of OPTIONAL_FIELDS.filter((field) => new RegExp(`\\b${field}\\b`, "i").test(words))) {
      const warning = field === "temperature"
        ? "The model takes no temperature; LLM_TEMPERATURE is ignored"
        : undefined;
      yield { change: { omittedFields: [...dialect.omittedFields, field] }, warning };
    }
    if (/\bstream(ing)?\b/i.test(words)) yield { change: { stream: false } };
    if (/system (role|message|prompt|instruction)|developer instruction/i.test(words)) {
      yield { change: { systemRole: false } };
    }
  }
  // The last is from gpt-oss's chat template, which takes text or reasoning beside a call, but not both.
  if (/reasoning(?![_. ]effort)|encrypted.content|content and thinking/i.test(words)) {
    yield { change: { sendReasoning: false } };
  }
  if (/image|\bvision|multi.?modal|content.{0,40}must be a string/i.test(words)) {
    yield {
      change: { textOnly: request.messages.filter((message) => message.role === "user" && message.images?.length) },
      warning: "The model refused the images, so it is only told their names",
    };
  }
  if (/grammar|schema|pattern|regex|repetition|function_declarations/i.test(words)) {
    yield {
      change: { simpleSchemas: true },
      warning: "The server refused a tool's schema, so schemas are sent without patterns, formats and bounds",
    };
  }
}

/** A lower output limit, if ours is what the server objects to. */
function smallerCap(failure: AttemptFailure, words: string, cap: number | undefined): number | undefined {
  const namesValue = new RegExp(`\\b${cap}\\b`).test(words);
  if (!cap || !(namesValue || /max_?(completion_|output_|new_)?tokens/i.test(words))) return undefined;
  let smaller = cap / 2;
  if (failure.kind === "overflow") {
    const window = statedWindow(words) ?? Infinity;
    const prompt = firstNumber(words, [
      /(\d+) (?:input tokens|in the messages|of text input|tokens from the input|`inputs` tokens)/,
      /(\d+) \+ \d+ >/,
    ]);
    // Where the prompt itself leaves little room, compacting it is the cure.
    if (prompt === undefined ? cap <= window / 2 : prompt > window * 0.75) return undefined;
    smaller = Math.min(smaller, window / 4);
  } else {
    const ceiling = firstNumber(words, [
      /(?:at most|or equal to|<=|> |\[1, ?|maximum(?: value)? (?:is|of))[ `]*(\d+)/i,
    ]);
    if (ceiling && ceiling < cap) return ceiling;
    if (!namesValue && !/too (large|high|big)|exceed|range/i.test(words)) return undefined;
  }
  return smaller >= SMALLEST_USEFUL_CAP ? Math.floor(smaller) : undefined;
}
