import { tryParseJson } from "../../base/json.ts";
import { within } from "../../base/time.ts";
import type { ModelClient, ModelSettings, ModelWindow } from "../../core/ports/model.ts";
import { loadApi } from "../apis/table.ts";
import { type Connection, readText } from "../connection.ts";
import { parseBaseUrl } from "../endpoint.ts";

const PROBE_TIMEOUT_MS = 3000;
const MAX_PROBE_BYTES = 2 ** 20;

/** What a client knows of its endpoint's models. Nothing is loaded or asked until it is needed. */
export function modelFacts(
  settings: ModelSettings,
  connection: Connection,
): Required<Pick<ModelClient, "listPrices" | "findWindow">> {
  const loadedWindows = new Map<string, ModelWindow | undefined>();

  /** Most servers lack most of these paths, so a failure only means that there is no answer. */
  function probe(path: string, signal: AbortSignal) {
    const url = parseBaseUrl(settings);
    url.pathname = `${url.pathname.replace(/(\/v1(\/.*)?|\/+)$/, "")}/${path}`;
    return within({ ms: PROBE_TIMEOUT_MS, message: "No answer", signal }, async (signal) => {
      const response = await connection.send(await loadApi(settings), settings, { url }, signal);
      return tryParseJson(await readText(response, MAX_PROBE_BYTES, signal));
    }).catch(() => undefined);
  }

  return {
    async listPrices(model, promptTokens) {
      const { lookUpModel, pricesFor } = await import("./lookup.ts");
      const row = await lookUpModel(settings, model);
      return row && pricesFor(row, promptTokens);
    },
    async findWindow(model, signal) {
      const row = await (await import("./lookup.ts")).lookUpModel(settings, model);
      if (row) return row.window ? { tokens: row.window, source: "table", dropsInput: false } : undefined;
      if (!loadedWindows.has(model)) {
        const { askLoadedWindow } = await import("./loaded_window.ts");
        const window = await askLoadedWindow(model, (path) => probe(path, signal));
        signal.throwIfAborted();
        loadedWindows.set(model, window);
      }
      return loadedWindows.get(model);
    },
  };
}
