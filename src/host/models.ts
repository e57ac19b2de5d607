import type { Environment } from "../base/json.ts";
import { invalidInput } from "../core/errors.ts";
import type { ModelClient, ModelSettings } from "../core/ports/model.ts";
import type { Redactor } from "../core/ports/permissions.ts";
import { createModelClient } from "../model/client.ts";
import { secretsInModelSettings } from "../policy/secrets/values.ts";
import type { AgentaoOptions } from "./options.ts";

export const MODEL_SETTINGS: Readonly<Record<keyof ModelSettings, true>> = {
  model: true,
  baseUrl: true,
  apiKey: true,
  provider: true,
  api: true,
  temperature: true,
  maxTokens: true,
  reasoningEffort: true,
  sendReasoning: true,
  extraHeaders: true,
  extraQuery: true,
  extraBody: true,
  fallbackModels: true,
  apiKeySource: true,
  aws: true,
  clientCertificate: true,
  firstTokenTimeoutMs: true,
  idleTimeoutMs: true,
  maxAttempts: true,
};

/** The settings in force, without credentials. */
export type ModelInfo =
  & Partial<Pick<ModelSettings, "provider" | "baseUrl" | "temperature" | "maxTokens" | "reasoningEffort">>
  & { model: string };

type ModelContext = {
  /** Fills in the settings that were not given, or throws if it cannot. */
  complete(given: Partial<ModelSettings>): ModelSettings;
  environment(): Environment;
  /** Is given every credential in the settings, to mask it. */
  redactor: Redactor;
};

/** An agent's model, which can be exchanged between turns. */
export class ModelChoice {
  readonly #context: ModelContext;
  readonly #opened: ModelClient[] = [];
  /** Absent for a client of the host's own. */
  #settings: ModelSettings | undefined;
  #client: ModelClient | undefined;

  constructor(options: AgentaoOptions, context: ModelContext) {
    this.#context = context;
    const given = Object.entries(options).filter(([name, value]) => name in MODEL_SETTINGS && value !== undefined);
    if (options.llmClient && given.length > 0) {
      throw invalidInput(`llmClient cannot be combined with ${given.map(([name]) => name).join(", ")}`);
    }
    this.#client = options.llmClient;
    if (!options.llmClient) this.#use(context.complete(Object.fromEntries(given)));
  }

  get client(): ModelClient {
    return this.#client ??= this.#open(this.#settings!);
  }

  get info(): ModelInfo {
    const { model = this.client.model, provider, baseUrl, temperature, maxTokens, reasoningEffort } = this.#settings ??
      {};
    return { model, provider, baseUrl, temperature, maxTokens, reasoningEffort };
  }

  /** Another provider or endpoint starts from its own settings, so that no key is sent to a new address. */
  change(changes: Partial<ModelSettings>): void {
    const changesEndpoint = changes.provider !== undefined || changes.baseUrl !== undefined;
    if (!changesEndpoint && changes.apiKey === undefined && changes.apiKeySource === undefined) {
      this.#client = this.variant(changes);
      if (this.#settings) this.#use({ ...this.#settings, ...changes });
      return;
    }
    if (changesEndpoint) this.#use(this.#context.complete(changes));
    else if (!this.#settings) throw invalidInput("A key cannot be given to your own llmClient; name a baseUrl too");
    else this.#use({ ...this.#settings, apiKey: undefined, apiKeySource: undefined, ...changes });
    this.#client = this.#open(this.#settings!);
  }

  /** The same endpoint with other settings. */
  variant(changes: Partial<ModelSettings>): ModelClient {
    if (Object.keys(changes).length === 0) return this.client;
    if (!this.client.withSettings) throw invalidInput("This model client cannot change its settings");
    return this.client.withSettings(changes);
  }

  /** A client that the host gave us is the host's to close. */
  close(): void {
    for (const client of this.#opened) client.close?.();
  }

  #use(settings: ModelSettings): void {
    this.#settings = settings;
    secretsInModelSettings(settings).forEach(this.#context.redactor.add);
  }

  #open(settings: ModelSettings): ModelClient {
    const { apiKeySource } = settings;
    const client = createModelClient({
      ...settings,
      apiKeySource: apiKeySource && (async (signal) => {
        const key = await apiKeySource(signal);
        this.#context.redactor.add(key);
        return key;
      }),
    }, this.#context.environment());
    this.#opened.push(client);
    return client;
  }
}
