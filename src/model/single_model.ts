import type { ModelReply, ModelRequest, ModelSettings } from "../core/ports/model.ts";
import { chatFormat } from "./chat.ts";
import type { Connection } from "./connection.ts";
import { adaptations, type Dialect, initialDialect } from "./dialect.ts";
import { apiOf } from "./endpoint.ts";
import { AttemptFailure } from "./failure.ts";
import { type Habits, receiveReply } from "./reply.ts";
import { type BodyWriter, bodyWriter } from "./request_body.ts";
import { startWatchdog } from "./watchdog.ts";
import type { WireFormat } from "./wire.ts";

/** Makes one attempt at a request, and throws an `AttemptFailure` if that fails. */
export type Attempt = (request: ModelRequest) => Promise<ModelReply>;

type Wording = { dialect: Dialect; write: BodyWriter };

/**
 * One model of an endpoint. A request that is refused for its form is reworded and sent again at once. The new wording
 * is kept only if it works, so that a misread complaint does no lasting harm.
 */
export function singleModel(settings: ModelSettings, connection: Connection): Attempt {
  const habits: Habits = {};
  let proven: Wording | undefined;

  async function exchange(
    format: WireFormat,
    dialect: Dialect,
    body: BodyInit,
    request: ModelRequest,
  ): Promise<ModelReply> {
    request.signal.throwIfAborted();
    const watchdog = startWatchdog(settings, request.signal);
    try {
      const response = await connection.send(settings, format.path, watchdog.signal, body);
      return await receiveReply(response, request, { format, dialect, watchdog, habits });
    } finally {
      watchdog.stop();
    }
  }

  return async (request) => {
    const format = apiOf(settings) === "chat" ? chatFormat : (await import("./responses.ts")).responsesFormat;
    const worded = (dialect: Dialect): Wording => ({ dialect, write: bodyWriter(format, settings, dialect) });
    let wording = proven ??= worded(initialDialect(settings));
    const warnings: string[] = [];

    function reword(failure: AttemptFailure, refused: Uint8Array): boolean {
      for (const { change, warning } of adaptations(failure, wording.dialect, request)) {
        const candidate = worded({ ...wording.dialect, ...change });
        const body = candidate.write(request);
        if (body.length === refused.length && body.every((byte, index) => byte === refused[index])) continue;
        wording = candidate;
        if (warning) warnings.push(warning);
        return true;
      }
      return false;
    }

    for (let reworded = false;; reworded = true) {
      const body = wording.write(request);
      try {
        const reply = await exchange(format, wording.dialect, body, request);
        if (reworded) proven = wording;
        for (const warning of warnings) request.observer.warn(warning);
        return reply;
      } catch (error) {
        if (!(error instanceof AttemptFailure) || !reword(error, body)) throw error;
        if (error.afterOutput) request.observer.retry({ reason: connection.explain(error, settings), delayMs: 0 });
      }
    }
  };
}
