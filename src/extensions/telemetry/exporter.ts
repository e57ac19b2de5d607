// The SDK's exporters send through `node:http`, which knows nothing of an agent's proxies and cannot be cut short.
// So the SDK encodes, and the product's one HTTP client sends.
import { delay } from "../../base/time.ts";
import { messageOf } from "../../core/errors.ts";
import * as otel from "../../libs/opentelemetry.ts";
import { createHttp, NetworkError } from "../../net/http.ts";
import type { Destination } from "./settings.ts";

/** The statuses after which OTLP asks for another attempt. */
const RETRIED_STATUSES = [429, 502, 503, 504];
const RETRY_DELAYS_MS = [100, 400];

const ENCODINGS = {
  "http/protobuf": { contentType: "application/x-protobuf", serializer: otel.ProtobufTraceSerializer },
  "http/json": { contentType: "application/json", serializer: otel.JsonTraceSerializer },
};

type FailedAttempt = { message: string; permanent: boolean; waitMs?: number };

/** Sends spans over OTLP/HTTP. A batch that cannot be delivered is reported to `onLost`, and dropped. */
export function createExporter(
  destination: Destination,
  onLost: (reason: string) => void,
): otel.SpanExporter & { giveUp(): void } {
  const { url, timeoutMs, protocol, gzip } = destination;
  const http = createHttp(destination.http);
  const givenUp = new AbortController();
  const inFlight = new Set<Promise<void>>();

  async function deliver(spans: otel.ReadableSpan[]): Promise<void> {
    const signal = AbortSignal.any([givenUp.signal, AbortSignal.timeout(timeoutMs)]);
    const request = { ...await requestFor(spans), signal };
    try {
      for (const delayMs of [...RETRY_DELAYS_MS, undefined]) {
        const failure = await attempt(request);
        if (!failure) return;
        if (failure.permanent || delayMs === undefined) throw new Error(failure.message);
        await delay(Math.min(failure.waitMs || delayMs, timeoutMs), signal);
      }
    } catch (error) {
      throw signal.aborted ? new Error(`${url.origin} did not take them in time`) : error;
    }
  }

  async function requestFor(spans: otel.ReadableSpan[]): Promise<RequestInit> {
    const { contentType, serializer } = ENCODINGS[protocol];
    const headers = new Headers(destination.headers);
    headers.set("content-type", contentType);
    const body = new Blob([serializer.serializeRequest(spans) as Uint8Array<ArrayBuffer>]);
    if (!gzip) return { method: "POST", headers, body };
    headers.set("content-encoding", "gzip");
    const compressed = await new Response(body.stream().pipeThrough(new CompressionStream("gzip"))).blob();
    return { method: "POST", headers, body: compressed };
  }

  async function attempt(request: RequestInit): Promise<FailedAttempt | undefined> {
    try {
      const { ok, status, headers, body } = await http.fetch(url, request);
      await body?.cancel();
      return ok ? undefined : {
        message: `${url.origin} answered with status ${status}`,
        permanent: !RETRIED_STATUSES.includes(status),
        waitMs: Number(headers.get("retry-after")) * 1000,
      };
    } catch (error) {
      if (error instanceof NetworkError) return error;
      throw error;
    }
  }

  return {
    export(spans, done) {
      const sending = deliver(spans).catch((error) => onLost(messageOf(error))).finally(() => {
        inFlight.delete(sending);
        // A failure would go to the SDK's global error handler, which is the host's.
        done({ code: otel.ExportResultCode.SUCCESS });
      });
      inFlight.add(sending);
    },
    /** Ends the requests that are under way, and any later one. */
    giveUp: () => givenUp.abort(),
    async shutdown() {
      await Promise.all(inFlight);
      http.close();
    },
  };
}
