import { type Environment, tryParseJson } from "../base/json.ts";
import { delay } from "../base/time.ts";
import {
  ContextOverflowError,
  type ModelClient,
  type ModelReply,
  type ModelRequest,
  type ModelSettings,
} from "../core/ports/model.ts";
import { loadApi } from "./apis/table.ts";
import { type Connection, openConnection, readText } from "./connection.ts";
import { modelError } from "./endpoint.ts";
import { AttemptFailure, statedWindow } from "./failure.ts";
import { asList, asObject, asString } from "./fields.ts";
import { singleModel } from "./single_model.ts";

const ADVICE = {
  outputLimit: "Raise LLM_MAX_TOKENS or the server's limit",
  contextWindow:
    "Raise the context window on the server (for Ollama, OLLAMA_CONTEXT_LENGTH), and set context_tokens to match",
};

const MAX_ATTEMPTS = 5;
/** If there is a fallback model, waiting out an outage is not worth it. */
const ATTEMPTS_BEFORE_FALLBACK = 2;
/** How long a model that failed is tried last. Changing models at every step would waste the prompt cache. */
const COOLDOWN_MS = 5 * 60_000;
const FIRST_DELAY_MS = 1500;
const MAX_BACKOFF_MS = 30_000;
const MAX_RETRY_AFTER_MS = 120_000;
const MAX_MODEL_LIST_BYTES = 16 * 2 ** 20;

/** Waits between attempts. */
type Wait = (delayMs: number, signal: AbortSignal) => Promise<void>;

/** Makes a client for a model server. It connects at its first request. */
export function createModelClient(settings: ModelSettings, environment: Environment, wait: Wait = delay): ModelClient {
  const connections: Connection[] = [];

  function connect(settings: ModelSettings): Connection {
    const connection = openConnection(settings, environment);
    connections.push(connection);
    return connection;
  }

  function derive(settings: ModelSettings, connection: Connection): ModelClient {
    return {
      model: settings.model,
      advice: ADVICE,
      complete: withRetriesAndFallbacks(settings, connection, wait),
      listModels: (signal) => listModels(settings, connection, signal),
      withSettings(changes) {
        const changed = { ...settings, ...changes };
        const credentials = ["apiKey", "apiKeySource", "clientCertificate"] as const;
        return derive(
          changed,
          credentials.every((name) => changed[name] === settings[name]) ? connection : connect(changed),
        );
      },
      // A closed connection opens again on its next use, so closing one that another client shares is harmless.
      close: () => connections.forEach((connection) => connection.close()),
    };
  }

  return derive(settings, connect(settings));
}

/** Asks the configured model and then its fallbacks, retrying each as far as its kind of failure allows. */
function withRetriesAndFallbacks(settings: ModelSettings, connection: Connection, wait: Wait): ModelClient["complete"] {
  const { maxAttempts = MAX_ATTEMPTS } = settings;
  const models = [...new Set([settings.model, ...settings.fallbackModels ?? []])].map((model) => {
    const modelSettings = { ...settings, model };
    return { settings: modelSettings, attempt: singleModel(modelSettings, connection), skippedUntil: 0 };
  });

  return async (request: ModelRequest): Promise<ModelReply> => {
    const { signal, observer } = request;
    const isSkipped = (model: typeof models[number]) => model.skippedUntil > Date.now();
    const queue = models.toSorted((one, other) => Number(isSkipped(one)) - Number(isSkipped(other)));
    for (let attempts = 1;; attempts++) {
      const [model, next] = queue as [typeof models[number], ...typeof models];
      try {
        const reply = await model.attempt(request);
        return model === models[0] ? reply : { ...reply, fallbackModel: model.settings.model };
      } catch (failure) {
        signal.throwIfAborted();
        if (!(failure instanceof AttemptFailure)) throw failure;
        const reason = connection.explain(failure, model.settings);
        if (failure.kind === "overflow") {
          throw new ContextOverflowError(reason, statedWindow(failure.serverError?.matchText ?? ""));
        }
        const fallback = ["busy", "stalled", "gone"].includes(failure.kind) ? next : undefined;
        const allowed = fallback ? Math.min(maxAttempts, ATTEMPTS_BEFORE_FALLBACK) : maxAttempts;
        const delayMs = attempts < allowed ? retryDelayMs(failure, attempts) : undefined;
        if (delayMs !== undefined) {
          observer.retry({ reason, delayMs });
          await wait(delayMs, signal);
        } else if (fallback) {
          model.skippedUntil = Date.now() + COOLDOWN_MS;
          queue.shift();
          attempts = 0;
          observer.retry({ reason, delayMs: 0 });
          observer.warn(`Falling back from "${model.settings.model}" to "${fallback.settings.model}". ${reason}`);
        } else {
          const exhausted = attempts > 1 && attempts >= maxAttempts;
          throw modelError(exhausted ? `${reason}; gave up after ${attempts} attempts (LLM_MAX_ATTEMPTS)` : reason);
        }
      }
    }
  };
}

/** How long to wait after this many attempts, or undefined if another is not worth making. */
function retryDelayMs({ kind, serverError }: AttemptFailure, attempts: number): number | undefined {
  // A stall takes long and a tool call written as text tends to recur, so each gets one retry, without a wait.
  if (kind === "stalled" || kind === "garbled") return attempts === 1 ? 0 : undefined;
  if (!(serverError?.shouldRetry ?? (kind === "busy" || kind === "broken"))) return undefined;
  if (serverError?.retryAfterMs !== undefined) return Math.min(serverError.retryAfterMs, MAX_RETRY_AFTER_MS);
  // The jitter keeps a fleet of runners from coming back all at once.
  return Math.round(Math.min(FIRST_DELAY_MS * 2 ** (attempts - 1), MAX_BACKOFF_MS) * (1 + Math.random() * 0.3));
}

async function listModels(settings: ModelSettings, connection: Connection, signal: AbortSignal): Promise<string[]> {
  try {
    const api = await loadApi(settings);
    const response = await connection.send(api, settings, { url: api.modelListUrl(settings) }, signal);
    const body = tryParseJson(await readText(response, MAX_MODEL_LIST_BYTES, signal));
    if (body === undefined) throw modelError("The model server's list of models is not valid JSON");
    return asList(asObject(body).data ?? body).map((model) => asString(asObject(model).id)).filter(Boolean).sort();
  } catch (failure) {
    signal.throwIfAborted();
    throw failure instanceof AttemptFailure ? modelError(connection.explain(failure, settings)) : failure;
  }
}
