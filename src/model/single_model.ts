import type { ModelClient, ModelRequest, ModelSettings } from "../core/ports/model.ts";
import type { BodyWriter, ModelApi } from "./apis/api.ts";
import { loadApi } from "./apis/table.ts";
import type { Connection } from "./connection.ts";
import { type Dialect, initialDialect, suggestAdaptations } from "./dialect.ts";
import { AttemptFailure } from "./failure.ts";
import { type LearnedTraits, receiveReply } from "./reply.ts";
import { adaptRequest } from "./request_body.ts";
import { startWatchdog } from "./watchdog.ts";

type DialectWriter = { dialect: Dialect; write: BodyWriter };

/**
 * Makes one attempt with one model, and throws an `AttemptFailure` if that fails. If the server refuses the form of a
 * request, it is sent again at once in another dialect. The new dialect is kept only if it works, so that a misread
 * error does no lasting harm.
 */
export function singleModel(settings: ModelSettings, connection: Connection): ModelClient["complete"] {
  const learned: LearnedTraits = {};
  let proven: DialectWriter | undefined;

  function writerFor(api: ModelApi, dialect: Dialect): DialectWriter {
    const write = api.bodyWriter(settings, dialect);
    return { dialect, write: (request) => write(adaptRequest(request, dialect)) };
  }

  async function exchange(api: ModelApi, dialect: Dialect, body: Uint8Array<ArrayBuffer>, request: ModelRequest) {
    request.signal.throwIfAborted();
    const url = api.replyUrl(settings, dialect);
    const watchdog = startWatchdog(settings, request.signal);
    try {
      const response = await connection.send(api, settings, { url, body }, watchdog.signal);
      return await receiveReply(response, request, { api, dialect, watchdog, learned });
    } finally {
      watchdog.stop();
    }
  }

  return async (request) => {
    const api = await loadApi(settings);
    let writer = proven ??= writerFor(api, initialDialect(settings));
    const warnings: string[] = [];

    /** Switches to the first suggested dialect that changes the refused body, and says whether there was one. */
    function adapt(failure: AttemptFailure, refused: Uint8Array): boolean {
      for (const { change, warning } of suggestAdaptations(failure, writer.dialect, request)) {
        const candidate = writerFor(api, { ...writer.dialect, ...change });
        const body = candidate.write(request);
        if (body.length === refused.length && body.every((byte, index) => byte === refused[index])) continue;
        writer = candidate;
        if (warning) warnings.push(warning);
        return true;
      }
      return false;
    }

    for (let adapted = false;; adapted = true) {
      const body = writer.write(request);
      try {
        const reply = await exchange(api, writer.dialect, body, request);
        if (adapted) proven = writer;
        for (const warning of warnings) request.observer.warn(warning);
        return reply;
      } catch (error) {
        if (!(error instanceof AttemptFailure) || !adapt(error, body)) throw error;
        if (error.afterOutput) request.observer.retry({ reason: connection.explain(error, settings), delayMs: 0 });
      }
    }
  };
}
