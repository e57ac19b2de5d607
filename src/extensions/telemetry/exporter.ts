// The SDK's exporters send through `node:http`, which knows nothing of an agent's proxies and cannot be cut short.
// So the SDK encodes, and the product's one HTTP client sends.
import { delay } from "../../base/time.ts";
import { messageOf } from "../../core/errors.ts";
import * as otel from "../../libs/opentelemetry.ts";
import { createHttp, type Http, NetworkError } from "../../net/http.ts";
import type { Destination } from "./settings.ts";

/** The statuses after which OTLP asks for another attempt. */
const RETRIED_STATUSES = [429, 502, 503, 504];
const RETRY_DELAYS_MS = [100, 400];

const ENCODINGS = {
  "http/protobuf": { contentType: "application/x-protobuf", serializer: otel.ProtobufTraceSerializer },
  "http/json": { contentType: "application/json", serializer: otel.JsonTraceSerializer },
};

/** Sends spans over OTLP/HTTP. A batch that cannot be delivered is reported to `onLost`, and dropped. */
export class Exporter implements otel.SpanExporter {
  readonly #destination: Destination;
  readonly #onLost: (reason: string) => void;
  readonly #http: Http;
  readonly #givenUp = new AbortController();
  readonly #inFlight = new Set<Promise<void>>();

  constructor(destination: Destination, onLost: (reason: string) => void) {
    this.#destination = destination;
    this.#onLost = onLost;
    this.#http = createHttp(destination.http);
  }

  export(spans: otel.ReadableSpan[], done: (result: { code: otel.ExportResultCode }) => void): void {
    const sending = this.#deliver(spans).catch((error) => this.#onLost(messageOf(error))).finally(() => {
      this.#inFlight.delete(sending);
      // A failure would go to the SDK's global error handler, which is the host's.
      done({ code: otel.ExportResultCode.SUCCESS });
    });
    this.#inFlight.add(sending);
  }

  /** Ends the requests that are under way, and any later one. */
  giveUp(): void {
    this.#givenUp.abort();
  }

  async shutdown(): Promise<void> {
    await Promise.all(this.#inFlight);
    this.#http.close();
  }

  async #deliver(spans: otel.ReadableSpan[]): Promise<void> {
    const { url, timeoutMs } = this.#destination;
    const signal = AbortSignal.any([this.#givenUp.signal, AbortSignal.timeout(timeoutMs)]);
    const request = { ...await this.#requestFor(spans), signal };
    try {
      for (const delayMs of [...RETRY_DELAYS_MS, undefined]) {
        const failure = await this.#attempt(request);
        if (!failure) return;
        if (failure.permanent || delayMs === undefined) throw new Error(failure.message);
        await delay(Math.min(failure.waitMs || delayMs, timeoutMs), signal);
      }
    } catch (error) {
      throw signal.aborted ? new Error(`${url.origin} did not take them in time`) : error;
    }
  }

  async #requestFor(spans: otel.ReadableSpan[]): Promise<RequestInit> {
    const { protocol, gzip } = this.#destination;
    const { contentType, serializer } = ENCODINGS[protocol];
    const headers = new Headers(this.#destination.headers);
    headers.set("content-type", contentType);
    const body = new Blob([serializer.serializeRequest(spans) as Uint8Array<ArrayBuffer>]);
    if (!gzip) return { method: "POST", headers, body };
    headers.set("content-encoding", "gzip");
    const compressed = await new Response(body.stream().pipeThrough(new CompressionStream("gzip"))).blob();
    return { method: "POST", headers, body: compressed };
  }

  async #attempt(request: RequestInit): Promise<{ message: string; permanent: boolean; waitMs?: number } | undefined> {
    const { url } = this.#destination;
    try {
      const { ok, status, headers, body } = await this.#http.fetch(url, request);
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
}
