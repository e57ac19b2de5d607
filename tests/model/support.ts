import { createModelClient } from "../../src/model/client.ts";
import { eventStream, modelServer } from "../support/model_server.ts";

export const KEY = "sk-test-0123456789abcdef";
export const READ_FILE = {
  name: "read_file",
  description: "Reads a file.",
  parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
};

export const user = (content, images = undefined) => ({ role: "user", content, images });
export const resultOf = ({ id, name }, content = "done") => ({ role: "tool", toolCallId: id, name, content });
export const delta = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
export const fragment = (place, name, args) =>
  delta({ tool_calls: [{ ...place, function: { name, arguments: args } }] });
export const chunks = (...events) => eventStream([...events, delta({}, "stop"), "[DONE]"]);
export const refusal = (status, message, headers = {}) => Response.json({ error: { message } }, { status, headers });

/** A response that sends these events and then stays open. */
export function openStream(...events) {
  const start = async (controller) => controller.enqueue(await eventStream(events).bytes());
  return new Response(new ReadableStream({ start }));
}

/** A request and what its observer saw. */
export function observedRequest(overrides = {}) {
  const seen = { text: "", thought: "", retries: [], warnings: [] };
  const observer = {
    text: (chunk) => seen.text += chunk,
    thought: (chunk) => seen.thought += chunk,
    retry(notice) {
      seen.retries.push(notice);
      seen.text = seen.thought = "";
    },
    warn: (message) => seen.warnings.push(message),
  };
  const { signal } = new AbortController();
  const request = {
    system: "Be brief.",
    messages: [user("Hi")],
    tools: [READ_FILE],
    purpose: "step",
    signal,
    observer,
  };
  return { seen, request: { ...request, ...overrides } };
}

/** A client on a server of its own. Waits between attempts are noted in `waits`, and take no time. */
export function connected(replies, settings = {}) {
  const server = modelServer(replies);
  const waits = [];
  const client = createModelClient(
    {
      model: "main",
      baseUrl: server.url,
      apiKey: KEY,
      ...settings,
    },
    {},
    (delayMs) => Promise.resolve(void waits.push(delayMs)),
  );
  const { seen, request } = observedRequest();
  return {
    server,
    client,
    waits,
    seen,
    ask: (overrides = {}) => client.complete({ ...request, ...overrides }),
    askWith: (settings, overrides = {}) => client.withSettings(settings).complete({ ...request, ...overrides }),
    bodies: () => server.requests.map(({ body }) => body),
    async [Symbol.asyncDispose]() {
      client.close();
      await server[Symbol.asyncDispose]();
    },
  };
}

/** The reply that the client makes of one response. */
export async function replyTo(response, settings = {}) {
  await using model = connected([response], settings);
  return await model.ask();
}
