import { asObject, type Environment, tryParseJson } from "../base/json.ts";
import { delay } from "../base/time.ts";
import type { ModelClient, ModelSettings } from "../core/ports/model.ts";
import { loadApi } from "./apis/table.ts";
import { modelFacts } from "./catalogue/model_facts.ts";
import { type Connection, openConnection, readText } from "./connection.ts";
import { modelError } from "./endpoint.ts";
import { AttemptFailure } from "./failure.ts";
import { asList, asString } from "./fields.ts";
import { type Wait, withRetriesAndFallbacks } from "./retry.ts";

const ADVICE = {
  outputLimit: "Raise LLM_MAX_TOKENS or the server's limit",
  contextWindow: "Raise the context window on the server (for Ollama, OLLAMA_CONTEXT_LENGTH), or shorten the task",
};

const MAX_MODEL_LIST_BYTES = 16 * 2 ** 20;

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
      fallbackModels: settings.fallbackModels,
      maxTokens: settings.maxTokens,
      advice: ADVICE,
      ...modelFacts(settings, connection),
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
