import { clip } from "../../src/base/text.ts";
import type { Script } from "./script.ts";
import { type Api, render, type Reply, resultsIn } from "./wire.ts";

/** What the server saw of a run. */
export type Exchange = { firstRequest: string; firstRequestBytes: number; lastRequest: string; gapsMs: number[] };

/**
 * Plays a script on loopback. Its own cost is in every figure, so replies are rendered before the run and requests are
 * parsed after it.
 */
export class ModelServer implements AsyncDisposable {
  readonly #server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => this.#answer(request));
  readonly url: string = `http://127.0.0.1:${this.#server.addr.port}/v1`;
  #loads = 0;
  #replies: Reply[] = [];
  #bodies: Uint8Array<ArrayBuffer>[] = [];
  #arrivals: number[] = [];
  #first = new Uint8Array();
  #last = new Uint8Array();
  #summary?: Uint8Array<ArrayBuffer>;
  /** The last request before each summary, which holds results that later ones lack. */
  #beforeSummaries: Uint8Array[] = [];

  /** Forgets the last run. The answer is repeated for requests beyond the script's end. */
  load({ steps, answer, summary }: Script, api: Api = "chat"): void {
    const load = ++this.#loads;
    this.#replies = [...steps, []].map((calls, step) => ({
      id: `reply_${load}_${step}`,
      text: step === steps.length ? answer : "",
      calls: calls.map((call, index) => ({ ...call, id: `call_${load}_${step}_${index}` })),
    }));
    this.#bodies = this.#replies.map((reply) => render(api, reply));
    this.#summary = summary === undefined
      ? undefined
      : render(api, { id: `summary_${load}`, text: summary, calls: [] });
    this.#arrivals = [];
    this.#beforeSummaries = [];
  }

  /** Throws unless the agent made just the requests that were due, and sent back what each call should give. */
  checkedExchange(requests: number = this.#replies.length): Exchange {
    const arrivals = this.#arrivals;
    if (arrivals.length !== requests) throw new Error(`it made ${arrivals.length} requests in place of ${requests}`);
    const lastRequest = new TextDecoder().decode(this.#last);
    const earlier = this.#beforeSummaries.map((body) => new TextDecoder().decode(body));
    const results = new Map([...earlier, lastRequest].flatMap((body) => [...resultsIn(body)]));
    for (const { id, name, expect } of this.#replies.flatMap(({ calls }) => calls)) {
      const result = results.get(id) ?? "nothing";
      if (!result.includes(expect)) throw new Error(`${name} should give "${expect}", and gave ${clip(result, 300)}`);
    }
    return {
      firstRequest: new TextDecoder().decode(this.#first),
      firstRequestBytes: this.#first.length,
      lastRequest,
      gapsMs: arrivals.slice(1).map((time, index) => time - arrivals[index]!),
    };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#server.shutdown();
  }

  async #answer(request: Request): Promise<Response> {
    if (request.method !== "POST") return Response.json({}, { status: 404 });
    const arrival = performance.now();
    const body = await request.bytes();
    if (this.#summary && !new TextDecoder().decode(body).includes('"tools":')) {
      this.#beforeSummaries.push(this.#last);
      return eventStream(this.#summary);
    }
    const index = this.#arrivals.push(arrival) - 1;
    this.#last = body;
    if (index === 0) this.#first = body;
    return eventStream(this.#bodies[index] ?? this.#bodies.at(-1));
  }
}

function eventStream(body: Uint8Array<ArrayBuffer> | undefined): Response {
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}
