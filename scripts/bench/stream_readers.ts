// Times our stream readers beside the official SDKs', on one long reply from a server on loopback. The SDKs only
// iterate over the events, which is their fastest way, while our client also builds the reply.
import Anthropic from "npm:@anthropic-ai/sdk@0.137.0";
import OpenAI from "npm:openai@7.83.0";
import { createModelClient } from "../../src/model/client.ts";
import { median } from "./samples.ts";
import { MODEL, streaming } from "./script.ts";
import { figure, table } from "./table.ts";
import { type Api, render } from "./wire.ts";

const CHUNKS = 20_000;
const RUNS = 15;

const { answer } = streaming(CHUNKS);
let body = new Uint8Array();
const server = Deno.serve(
  { hostname: "127.0.0.1", port: 0, onListen() {} },
  () => new Response(body, { headers: { "content-type": "text/event-stream" } }),
);
const endpoint = { baseURL: `http://127.0.0.1:${server.addr.port}`, apiKey: "none" };
const asked = { model: MODEL, stream: true } as const;

const SDK_READERS: Record<Api, () => Promise<string>> = {
  async chat() {
    const stream = await new OpenAI(endpoint).chat.completions.create({ ...asked, messages: [] });
    return await joined(stream, (chunk) => chunk.choices[0]?.delta.content ?? "");
  },
  async responses() {
    const stream = await new OpenAI(endpoint).responses.create(asked);
    return await joined(stream, (event) => event.type === "response.output_text.delta" ? event.delta : "");
  },
  async messages() {
    const stream = await new Anthropic(endpoint).messages.create({ ...asked, max_tokens: CHUNKS, messages: [] });
    return await joined(stream, (event) => "delta" in event && "text" in event.delta ? event.delta.text : "");
  },
};

async function joined<Event>(stream: AsyncIterable<Event>, textOf: (event: Event) => string): Promise<string> {
  let text = "";
  for await (const event of stream) text += textOf(event);
  return text;
}

async function readWithOurClient(api: Api): Promise<string> {
  const client = createModelClient({ model: MODEL, baseUrl: endpoint.baseURL, api }, {});
  const observer = { text() {}, thought() {}, retry() {}, warn() {} };
  const { signal } = new AbortController();
  const { message } = await client.complete({ system: "", messages: [], tools: [], purpose: "step", signal, observer });
  client.close?.();
  return message.content;
}

async function medianMs(read: () => Promise<string>): Promise<string> {
  const times = [];
  for (let run = 0; run < RUNS; run++) {
    const startedAt = performance.now();
    const text = await read();
    times.push(performance.now() - startedAt);
    if (text !== answer) throw new Error("A reader gave another text than the server sent");
  }
  return figure(median(times));
}

const rows = [];
for (const api of ["chat", "responses", "messages"] as const) {
  body = render(api, { id: "reply", text: answer, calls: [] });
  rows.push([api, await medianMs(() => readWithOurClient(api)), await medianMs(SDK_READERS[api])]);
}
console.log(table(["API", "Agentao, ms", "Official SDK, ms"], 1, rows));
await server.shutdown();
