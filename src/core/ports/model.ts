import type { JsonObject } from "../../base/json.ts";
import type { Pricing } from "../budget.ts";
import { AgentaoError } from "../errors.ts";
import type { AssistantMessage, Message } from "../messages.ts";

/** A tool as the model sees it. */
export type ToolSchema = { name: string; description: string; parameters: JsonObject };

/** What one request spent. */
export type TokenUsage = {
  /** All input, whether or not it was read from the cache or written to it. */
  promptTokens: number;
  /** All output, reasoning included. */
  completionTokens: number;
  /** The part of the input that was read from the cache. */
  cachedTokens: number;
  /** The part of the input that was written to the cache. */
  cacheWriteTokens?: number;
  /** The part of those that is kept for an hour, which costs more. */
  hourCacheWriteTokens?: number;
  /** The cost in US dollars. A model client gives it only if the server reported it. */
  costUsd?: number;
};

/** Receives a reply while it arrives. */
export type ReplyObserver = {
  text(chunk: string): void;
  thought(chunk: string): void;
  /** The attempt failed and will be repeated: what was streamed so far is void. */
  retry(notice: { reason: string; delayMs: number }): void;
  warn(message: string): void;
};

/** One request to a model. */
export type ModelRequest = {
  system: string;
  /** Every call has its result. Roles need not alternate: the client sees to that. */
  messages: readonly Message[];
  tools: readonly ToolSchema[];
  /** A step of the loop, or a summary for compaction. */
  purpose: "step" | "summary";
  /** Names the sub-agent that asks; absent for the main agent. */
  agent?: string;
  signal: AbortSignal;
  observer: ReplyObserver;
};

/** A complete reply. Its calls have distinct, non-empty ids, and its text holds no reasoning. */
export type ModelReply = {
  message: AssistantMessage;
  reasoning?: string;
  /** Absent if the server gave none. Every vendor's word for a reply that was cut off is `length`. */
  finishReason?: string;
  usage?: TokenUsage;
  /** The server's name for the model that answered, which resolves an alias or a deployment. */
  responseModel?: string;
  /** The fallback model that answered, if the configured one did not. */
  fallbackModel?: string;
};

/**
 * The model APIs. Each name needs a row in `src/model/apis/table.ts`, which is in a layer that `config` cannot import.
 * @internal
 */
export const MODEL_API_NAMES = ["chat", "responses", "messages"] as const;

/** Where a model is and how to ask it. */
export type ModelSettings = {
  model: string;
  baseUrl: string;
  apiKey?: string;
  /** The prefix of the provider's variables, for messages that name them. */
  provider?: string;
  /** Default: `responses` for OpenAI, `messages` for Anthropic, Bedrock and Vertex, else `chat`. */
  api?: typeof MODEL_API_NAMES[number];
  temperature?: number;
  maxTokens?: number;
  reasoningEffort?: string;
  /** Whether the model's reasoning is sent back during a tool loop. Default: true. */
  sendReasoning?: boolean;
  extraHeaders?: Readonly<Record<string, string>>;
  extraQuery?: Readonly<Record<string, string>>;
  extraBody?: JsonObject;
  fallbackModels?: readonly string[];
  /** Gives a short-lived key. It is asked once at first, and again after a 401. */
  apiKeySource?: (signal: AbortSignal) => Promise<string>;
  /** Signs the requests to Bedrock, if there is no key. */
  aws?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string; region?: string };
  /** A client certificate and its key, both as PEM text. */
  clientCertificate?: { cert: string; key: string };
  firstTokenTimeoutMs?: number;
  idleTimeoutMs?: number;
  maxAttempts?: number;
};

/** A model's context window, from the built-in table or as its server has loaded it. */
export type ModelWindow = {
  tokens: number;
  source: "table" | "server";
  /** Whether the server drops what does not fit, with no error. */
  dropsInput: boolean;
};

/** A model. `complete` retries by itself, and rejects with the signal's reason or an {@linkcode AgentaoError}. */
export type ModelClient = {
  readonly model: string;
  /** The other models that may answer. */
  readonly fallbackModels?: readonly string[];
  /** The limit on output that requests carry, if one is set. */
  readonly maxTokens?: number;
  /** What the user can do about a reply that was cut off, or input that the server dropped. Messages end with it. */
  readonly advice?: { outputLimit?: string; contextWindow?: string };
  complete(request: ModelRequest): Promise<ModelReply>;
  /** The same endpoint with other settings. The new client shares this one's connections. */
  withSettings?(settings: Partial<ModelSettings>): ModelClient;
  /** A model's published prices for a request with this many input tokens, if they are known. */
  listPrices?(model: string, promptTokens: number): Promise<Pricing | undefined>;
  /** It may ask the server, which knows the window only once the model has been loaded. */
  findWindow?(model: string, signal: AbortSignal): Promise<ModelWindow | undefined>;
  listModels?(signal: AbortSignal): Promise<string[]>;
  close?(): void;
};

/** The request does not fit the model's window. The loop compacts and asks again. */
export class ContextOverflowError extends AgentaoError {
  /** The window's size, if the server stated it. */
  readonly contextTokens: number | undefined;

  /** Takes the server's message. */
  constructor(message: string, contextTokens?: number) {
    super({ type: "runtime_error", reason: "llm_error", message });
    this.contextTokens = contextTokens;
  }
}
