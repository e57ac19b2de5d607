import { asObject, type Json } from "../../base/json.ts";
import type { ModelWindow } from "../../core/ports/model.ts";
import { asCount, asList, asString } from "../fields.ts";

/** Where one kind of server tells the window that a model was loaded with. The path starts beside `/v1`. */
type Probe = { path: string; dropsInput: boolean; read(body: Json, model: string): number };

const PROBES: readonly Probe[] = [
  {
    // Ollama
    path: "api/ps",
    dropsInput: true,
    read(body, model) {
      const names = [model, `${model}:latest`].map((name) => name.toLowerCase());
      const loaded = asList(asObject(body).models).map(asObject);
      return asCount(loaded.find(({ name }) => names.includes(asString(name).toLowerCase()))?.context_length);
    },
  },
  {
    // LM Studio
    path: "api/v0/models",
    dropsInput: true,
    read: (body, model) => asCount(listedModel(body, model).loaded_context_length),
  },
  {
    // llama.cpp, and vLLM or SGLang
    path: "v1/models",
    dropsInput: false,
    read(body, model) {
      const { meta, max_model_len } = listedModel(body, model);
      return asCount(asObject(meta).n_ctx ?? max_model_len);
    },
  },
];

/** Asks a self-hosted server for a loaded model's window. `get` gives a path's JSON, or undefined if there is none. */
export async function askLoadedWindow(
  model: string,
  get: (path: string) => Promise<Json | undefined>,
): Promise<ModelWindow | undefined> {
  const answers = await Promise.all(PROBES.map(async ({ path, dropsInput, read }) => ({
    tokens: read(await get(path) ?? null, model),
    source: "server" as const,
    dropsInput,
  })));
  return answers.find(({ tokens }) => tokens > 0);
}

/** A server with one model answers to any name. */
function listedModel(body: Json, model: string) {
  const models = asList(asObject(body).data).map(asObject);
  return asObject(models.length === 1 ? models[0] : models.find(({ id }) => id === model));
}
