import { oneLine } from "../base/text.ts";
import type { Message } from "../core/messages.ts";
import type { ModelRequest, ModelSettings } from "../core/ports/model.ts";
import { chooseApi } from "./apis/table.ts";
import { parseBaseUrl } from "./endpoint.ts";
import { type AttemptFailure, firstNumber, statedWindow } from "./failure.ts";
import { isOpenAiReasoningModel, predatesAdaptiveThinking } from "./families.ts";
import { toolsBeyond } from "./tool_schemas.ts";

/** How requests must be written for one model, as learned from what its server refused. */
export type Dialect = Readonly<{
  maxTokens?: number;
  /** The output limit is ours, for an API that requires one, so the user need not hear of a change. */
  maxTokensIsDefault: boolean;
  maxTokensField: "max_tokens" | "max_completion_tokens";
  stream: boolean;
  sendReasoning: boolean;
  /** Every assistant message must have `reasoning_content`, even an empty one. */
  reasoningIsRequired: boolean;
  /** Messages whose signed reasoning the server refused, as it does once the history before them has changed. */
  staleReasoning: readonly Message[];
  /** Whether the Responses API is asked for a summary of hidden reasoning. */
  reasoningSummary: boolean;
  /** The name of the tag in which the model may leave its reasoning in the text. */
  thinkTag: string;
  /** How the Messages API is asked to think: by an effort, by a budget of tokens, or not at all. */
  thinking: "adaptive" | "budget" | "unsupported";
  /** Whether `cache_control` markers are sent, to the models that cache only when they are asked to. */
  cacheMarkers: boolean;
  /** Whether a tool's result has the tool's name in Chat Completions. It is not in the API, but some servers need it. */
  toolResultNames: boolean;
  maxTools?: number;
  /** If false, the system text is sent as a user message. */
  systemRole: boolean;
  simpleSchemas: boolean;
  omittedFields: readonly string[];
  /** Messages whose images the server refused. Each image is replaced by a tag that names it. */
  textOnlyMessages: readonly Message[];
}>;

/** A change that may get a refused request accepted. It has a warning if the user loses something by it. */
export type Adaptation = { change: Partial<Dialect>; warning?: string };

const OPTIONAL_FIELDS = ["temperature", "stream_options", "tool_choice", "include", "store", "prompt_cache_key"];
const REFUSED_FIELD =
  /support|deprecated|unknown|unrecognized|unexpected|not (permitted|allowed)|extra|only|additional propert/i;
/** The Messages API requires an output limit. Every Claude model since 3.7 takes this one. */
const DEFAULT_MESSAGES_OUTPUT_LIMIT = 32_000;
const SMALLEST_USEFUL_OUTPUT_LIMIT = 512;
const MAX_LISTED_CHARS = 200;

/** The first guess. A model's name only saves a refused request: each guess is corrected by the server's errors. */
export function initialDialect(settings: ModelSettings): Dialect {
  const { model, maxTokens, reasoningEffort, sendReasoning = true } = settings;
  return {
    maxTokens: maxTokens || (chooseApi(settings) === "messages" ? DEFAULT_MESSAGES_OUTPUT_LIMIT : undefined),
    maxTokensIsDefault: !maxTokens,
    maxTokensField: "max_tokens",
    stream: true,
    sendReasoning,
    reasoningIsRequired: /^api\.deepseek\.com$/.test(parseBaseUrl(settings).hostname),
    staleReasoning: [],
    reasoningSummary: reasoningEffort ? reasoningEffort !== "none" : isOpenAiReasoningModel(model),
    thinkTag: /openai\.gpt-oss/.test(model) ? "reasoning" : "think",
    thinking: predatesAdaptiveThinking(model) ? "budget" : "adaptive",
    cacheMarkers: true,
    toolResultNames: true,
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
  // AWS grants streaming as a permission of its own.
  if (/not authorized.*InvokeModelWithResponseStream/.test(matchText)) yield { change: { stream: false } };
  if (![400, 404, 413, 415, 422, 500, 501].includes(status)) return;
  // During an outage, a needless change would be kept if the next attempt happened to succeed.
  if (failure.kind === "busy" && /overload|unavailable|temporar|later|rate.?limit/i.test(matchText)) return;
  const limit = smallerOutputLimit(failure, matchText, dialect.maxTokens);
  if (limit) {
    const warning =
      `The server refused an output limit of ${dialect.maxTokens} tokens (LLM_MAX_TOKENS); using ${limit}`;
    yield { change: { maxTokens: limit }, warning: dialect.maxTokensIsDefault ? undefined : warning };
  }
  if (failure.kind === "overflow") return;
  // This comes first, since the error may name what changed before the block, such as the system prompt.
  if (/signature|thinking`? blocks?/i.test(matchText)) {
    yield { change: { staleReasoning: request.messages.filter(({ role }) => role === "assistant") } };
  }
  yield* fieldAdaptations(matchText, dialect);
  yield* reasoningAdaptations(matchText, dialect);
  if (/image|\bvision|multi.?modal|content.{0,40}must be a string/i.test(matchText)) {
    const withImages = request.messages.filter((message) => message.role !== "assistant" && message.images?.length);
    yield {
      change: { textOnlyMessages: withImages },
      warning: "The model refused the images, so it is only told their names",
    };
  }
  if (/cache_control|prompt caching|content.{0,40}must be a string/i.test(matchText)) {
    yield {
      change: { cacheMarkers: false },
      warning: "The server refused the request for prompt caching, so every step may pay for the whole conversation",
    };
  }
  yield* toolAdaptations(matchText, request);
}

function* fieldAdaptations(matchText: string, dialect: Dialect): Generator<Adaptation> {
  if (/max_tokens/.test(matchText) && /max_completion_tokens/.test(matchText)) {
    yield { change: { maxTokensField: "max_completion_tokens" } };
  }
  if (!REFUSED_FIELD.test(matchText)) return;
  for (const field of OPTIONAL_FIELDS.filter((field) => new RegExp(`\\b${field}\\b`, "i").test(matchText))) {
    const warning = field === "temperature" ? "The model takes no temperature; LLM_TEMPERATURE is ignored" : undefined;
    yield { change: { omittedFields: [...dialect.omittedFields, field] }, warning };
  }
  if (/\bname\b/.test(matchText)) yield { change: { toolResultNames: false } };
  if (/\bstream(ing)?\b/i.test(matchText)) yield { change: { stream: false } };
  if (/system (role|message|prompt|instruction)|developer instruction/i.test(matchText)) {
    yield { change: { systemRole: false } };
  }
}

function* reasoningAdaptations(matchText: string, dialect: Dialect): Generator<Adaptation> {
  if (/reasoning[._ ]summar|['"]reasoning['"]/i.test(matchText)) yield { change: { reasoningSummary: false } };
  if (/reasoning_content/.test(matchText) && /must be passed|missing|required/i.test(matchText)) {
    // Removing the reasoning, as for other complaints about it, would be the opposite of what the server asks.
    return yield { change: { reasoningIsRequired: true } };
  }
  if (/thinking|output_config|effort (parameter|level)/i.test(matchText)) {
    if (dialect.thinking === "adaptive" && /adaptive|output_config|effort parameter/i.test(matchText)) {
      yield { change: { thinking: "budget" } };
    }
    if (!/effort level|effort.*should be/i.test(matchText)) {
      const warning = "The model does not take this setting of thinking, so it thinks as it does by default";
      yield { change: { thinking: "unsupported" }, warning };
    }
  }
  // The last pattern is for gpt-oss's chat template, which takes text or reasoning beside a call, but not both.
  if (/reasoning(?![_. ]effort)|encrypted.content|thinking_blocks|content and thinking/i.test(matchText)) {
    yield { change: { sendReasoning: false } };
  }
}

function* toolAdaptations(matchText: string, { tools }: ModelRequest): Generator<Adaptation> {
  const maxTools = /\b(tools|functions)\b/i.test(matchText) && firstNumber(matchText, [
    /(?:maximum (?:length|number of (?:items|tools))(?: is| of)?|maximum of|at most|more than|tools limit is) (\d+)/i,
  ]);
  if (maxTools && maxTools < tools.length) {
    const names = toolsBeyond(maxTools, tools).map(({ name }) => name);
    yield {
      change: { maxTools },
      warning: `The server takes at most ${maxTools} tools, so ${names.length} of ${tools.length} are not offered ` +
        `(${oneLine(names.join(", "), MAX_LISTED_CHARS)}); use fewer MCP servers or tools`,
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
