import { clip } from "../../src/base/text.ts";
import type { Script } from "./script.ts";
import { type Api, render, type Reply, resultsIn } from "./wire.ts";

/** What the server saw of a run. */
export type Exchange = { lastRequest: string; gapsMs: number[] };

const decode = (body: Uint8Array) => new TextDecoder().decode(body);

/**
 * Plays a script on loopback. Its own cost is in every figure, so replies are rendered before the run and requests are
 * parsed after it.
 */
export class ModelServer implements AsyncDisposable {
  readonly #server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => this.#answer(request));
  readonly url: string = `http://127.0.0.1:${this.#server.addr.port}/v1`;
  #loads = 0;
  #script?: Script;
  #replies: Reply[] = [];
  #bodies: Uint8Array<ArrayBuffer>[] = [];
  #arrivals: number[] = [];
  #last = new Uint8Array();
  #summary?: Uint8Array<ArrayBuffer>;
  /** The last request before each summary, which holds results that later ones lack. */
  #beforeSummaries: Uint8Array[] = [];

  /** Forgets the last run. The answer is repeated for requests beyond the script's end. */
  load(script: Script, api: Api = "chat"): void {
    const { steps, answer, summary } = this.#script = script;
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
  checkedExchange(): Exchange {
    const [arrivals, requests] = [this.#arrivals, this.#replies.length * (this.#script?.conversations ?? 1)];
    if (arrivals.length !== requests) throw new Error(`it made ${arrivals.length} requests in place of ${requests}`);
    const lastRequest = decode(this.#last);
    const results = new Map(
      [...this.#beforeSummaries.map(decode), lastRequest].flatMap((body) => [...resultsIn(body)]),
    );
    for (const { id, name, expect } of this.#replies.flatMap(({ calls }) => calls)) {
      const result = results.get(id) ?? "nothing";
      if (!result.includes(expect)) throw new Error(`${name} should give "${expect}", and gave ${clip(result, 300)}`);
    }
    return { lastRequest, gapsMs: arrivals.slice(1).map((time, index) => time - arrivals[index]!) };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#server.shutdown();
  }

  async #answer(request: Request): Promise<Response> {
    if (request.method !== "POST") return Response.json({}, { status: 404 });
    const arrival = performance.now();
    const body = await request.bytes();
    if (this.#summary && !decode(body).includes('"tools":')) {
      this.#beforeSummaries.push(this.#last);
      return eventStream(this.#summary);
    }
    const index = this.#arrivals.push(arrival) - 1;
    this.#last = body;
    this.#script?.observe?.(body, index);
    const step = this.#script?.conversations ? this.#stepOf(decode(body)) : index;
    return eventStream(this.#bodies[step] ?? this.#bodies.at(-1));
  }

  /** Conversations may overlap, so only the calls that a request holds tell how far its own has come. */
  #stepOf(request: string): number {
    return this.#replies.findLastIndex(({ calls }) => calls.some(({ id }) => request.includes(`"${id}"`))) + 1;
  }
}

function eventStream(body: Uint8Array<ArrayBuffer> | undefined): Response {
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}
