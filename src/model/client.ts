import { type Environment, tryParseJson } from "../base/json.ts";
import {
  ContextOverflowError,
  type ModelClient,
  type ModelReply,
  type ModelRequest,
  type ModelSettings,
} from "../core/ports/model.ts";
import { type Connection, openConnection } from "./connection.ts";
import { modelError } from "./endpoint.ts";
import { AttemptFailure, statedWindow } from "./failure.ts";
import { listIn, objectIn, textIn } from "./fields.ts";
import { pause, retryDelayMs } from "./retry.ts";
import { singleModel } from "./single_model.ts";
import { leadingText } from "./stream.ts";

const MAX_ATTEMPTS = 5;
/** With another model to turn to, waiting out an outage is not worth it. */
const ATTEMPTS_BEFORE_FALLBACK = 2;
/** How long a model that failed is passed over. Changing models at every step would waste the server's cache. */
const REST_MS = 5 * 60_000;
const MAX_MODEL_LIST_BYTES = 16 * 2 ** 20;

/** Waits between attempts. */
export type Wait = (delayMs: number, signal: AbortSignal) => Promise<void>;

/** A client for an OpenAI-compatible server. It does nothing until its first request. */
export function createModelClient(settings: ModelSettings, environment: Environment, wait: Wait = pause): ModelClient {
  const connections: Connection[] = [];

  function connect(settings: ModelSettings): Connection {
    const connection = openConnection(settings, environment);
    connections.push(connection);
    return connection;
  }

  function derive(settings: ModelSettings, connection: Connection): ModelClient {
    return {
      model: settings.model,
      complete: completer(settings, connection, wait),
      listModels: (signal) => listModels(settings, connection, signal),
      withSettings(changes) {
        const changed = { ...settings, ...changes };
        const credentials = ["apiKey", "apiKeySource", "clientCertificate"] as const;
        return derive(
          changed,
          credentials.every((name) => changed[name] === settings[name]) ? connection : connect(changed),
        );
      },
      // A closed connection opens again on its next use, so clients that share one need not agree on its end.
      close: () => connections.forEach((connection) => connection.close()),
    };
  }

  return derive(settings, connect(settings));
}

/** Asks the configured model, then its fallbacks, each as often as its failures deserve. */
function completer(settings: ModelSettings, connection: Connection, wait: Wait): ModelClient["complete"] {
  const { maxAttempts = MAX_ATTEMPTS } = settings;
  const models = [...new Set([settings.model, ...settings.fallbackModels ?? []])].map((model) => {
    const own = { ...settings, model };
    return { settings: own, attempt: singleModel(own, connection), restsUntil: 0 };
  });

  return async (request: ModelRequest): Promise<ModelReply> => {
    const { signal, observer } = request;
    const rests = (model: typeof models[number]) => Number(model.restsUntil > Date.now());
    const queue = models.toSorted((one, other) => rests(one) - rests(other));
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
          throw new ContextOverflowError(reason, statedWindow(failure.complaint?.words ?? ""));
        }
        const fallback = ["busy", "stalled", "gone"].includes(failure.kind) ? next : undefined;
        const allowed = fallback ? Math.min(maxAttempts, ATTEMPTS_BEFORE_FALLBACK) : maxAttempts;
        const delayMs = attempts < allowed ? retryDelayMs(failure, attempts) : undefined;
        if (delayMs !== undefined) {
          observer.retry({ reason, delayMs });
          await wait(delayMs, signal);
        } else if (fallback) {
          model.restsUntil = Date.now() + REST_MS;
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

async function listModels(settings: ModelSettings, connection: Connection, signal: AbortSignal): Promise<string[]> {
  try {
    const response = await connection.send(settings, "models", signal);
    const body = tryParseJson(await leadingText(response, MAX_MODEL_LIST_BYTES, signal));
    if (body === undefined) throw modelError("The model server's list of models is not valid JSON");
    return listIn(objectIn(body).data ?? body).map((model) => textIn(objectIn(model).id)).filter(Boolean).sort();
  } catch (failure) {
    signal.throwIfAborted();
    throw failure instanceof AttemptFailure ? modelError(connection.explain(failure, settings)) : failure;
  }
}
