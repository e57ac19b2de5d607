import type { ModelClient, ModelRequest, ModelSettings } from "../core/ports/model.ts";
import type { BodyWriter, ModelApi } from "./apis/api.ts";
import { loadApi } from "./apis/table.ts";
import type { Connection } from "./connection.ts";
import { type Dialect, initialDialect, suggestAdaptations } from "./dialect.ts";
import { AttemptFailure, demandedApi } from "./failure.ts";
import { type LearnedTraits, receiveReply } from "./reply.ts";
import { adaptRequest } from "./request_body.ts";
import { startWatchdog } from "./watchdog.ts";

/** How requests are written: in which API, and in which dialect of it. */
type Wording = { api: ModelApi; dialect: Dialect; write: BodyWriter };

/**
 * Makes one attempt with one model, and throws an `AttemptFailure` if that fails. If the server refuses the form of a
 * request, it is sent again at once in another dialect, or in the API that the server asks for. The new wording is kept
 * only if it works, so that a misread error does no lasting harm.
 */
export function singleModel(settings: ModelSettings, connection: Connection): ModelClient["complete"] {
  const learned: LearnedTraits = {};
  let proven: Wording | undefined;

  function wordingFor(api: ModelApi, dialect: Dialect): Wording {
    const write = api.bodyWriter(settings, dialect);
    return { api, dialect, write: (request) => write(adaptRequest(request, dialect)) };
  }

  async function exchange({ api, dialect }: Wording, body: Uint8Array<ArrayBuffer>, request: ModelRequest) {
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
    let wording = proven ??= wordingFor(await loadApi(settings), initialDialect(settings));
    // An API that the user chose stays. Any other is changed at most once, since two servers may disagree.
    let mayChangeApi = settings.api === undefined;
    const warnings: string[] = [];

    /** Switches to the first suggested dialect that changes the refused request, and says whether there was one. */
    function changeDialect(failure: AttemptFailure, refused: Uint8Array): boolean {
      const { api, dialect } = wording;
      for (const { change, warning } of suggestAdaptations(failure, dialect, request)) {
        const candidate = wordingFor(api, { ...dialect, ...change });
        const body = candidate.write(request);
        const sameBody = body.length === refused.length && body.every((byte, index) => byte === refused[index]);
        if (sameBody && api.replyUrl(settings, candidate.dialect).href === api.replyUrl(settings, dialect).href) {
          continue;
        }
        wording = candidate;
        if (warning) warnings.push(warning);
        return true;
      }
      return false;
    }

    for (let adapted = false;; adapted = true) {
      const body = wording.write(request);
      try {
        const reply = await exchange(wording, body, request);
        if (adapted) proven = wording;
        for (const warning of warnings) request.observer.warn(warning);
        return reply;
      } catch (error) {
        if (!(error instanceof AttemptFailure)) throw error;
        const api = demandedApi(error);
        if (api && mayChangeApi) {
          mayChangeApi = false;
          wording = wordingFor(await loadApi({ ...settings, api }), initialDialect({ ...settings, api }));
        } else if (api || !changeDialect(error, body)) throw error;
        if (error.afterOutput) request.observer.retry({ reason: connection.explain(error, settings), delayMs: 0 });
      }
    }
  };
}
