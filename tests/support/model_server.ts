export { callTool, callTools, say } from "../../src/testing/scripted_model.ts";

/**
 * A streaming model server on loopback, which speaks Chat Completions, Responses or Messages as the request's path asks.
 * Each reply is a scripted step (`say`, `callTool`, `callTools`), a `Response`, or a function from the request's body
 * and the `Request` to either. One function may stand for them all. A step may also have `reasoning`.
 */
export function modelServer(replies = []) {
  const requests = [];
  const closing = new AbortController();
  const server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, signal: closing.signal, onListen() {} },
    async (request) => {
      if (request.method !== "POST") return new Response("{}", { status: 404 });
      const body = await request.json();
      const index = requests.push({ body, headers: Object.fromEntries(request.headers), url: request.url }) - 1;
      const scripted = typeof replies === "function" ? replies : replies[index];
      const reply = typeof scripted === "function" ? await scripted(body, request) : scripted;
      if (!reply) return Response.json({ error: { message: "The script has no more replies" } }, { status: 400 });
      if (reply instanceof Response) return reply;
      const { pathname } = new URL(request.url);
      if (/(\/messages|RawPredict)$/.test(pathname)) return namedEventStream(messageEventsOf(reply, index));
      return eventStream(
        pathname.endsWith("/responses") ? responseEventsOf(reply, index) : [...chunksOf(reply, index), "[DONE]"],
      );
    },
  );
  return {
    url: `http://127.0.0.1:${server.addr.port}/v1`,
    requests,
    /** The tool results that the last request carried. */
    toolResults() {
      const { messages, input } = requests.at(-1).body;
      return messages?.filter(({ role }) => role === "tool").map(({ content }) => content) ??
        input.filter(({ type }) => type === "function_call_output").map(({ output }) => output);
    },
    async [Symbol.asyncDispose]() {
      closing.abort();
      await server.finished;
    },
  };
}

/** A response of server-sent events. Objects are sent as JSON. */
export function eventStream(events) {
  const lines = events.map((event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
  return new Response(lines.join(""), { headers: { "content-type": "text/event-stream" } });
}

/** Server-sent events that are named for their type, as those of the Messages API are. */
export function namedEventStream(events) {
  const lines = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  return new Response(lines.join(""), { headers: { "content-type": "text/event-stream" } });
}

const wordsOf = (text) => text.split(/(?<= )/).filter(Boolean);
const argumentsOf = (args) => typeof args === "string" ? args : JSON.stringify(args);
const usageOf = (usage) => ({ promptTokens: 100, completionTokens: 10, cachedTokens: 0, ...usage });

function chunksOf({ text = "", reasoning = "", calls = [], finishReason, usage }, replyIndex) {
  const delta = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
  const { promptTokens, completionTokens, cachedTokens } = usageOf(usage);
  return [
    delta({ role: "assistant" }),
    ...wordsOf(reasoning).map((reasoning_content) => delta({ reasoning_content })),
    ...wordsOf(text).map((content) => delta({ content })),
    ...calls.map(({ name, args }, index) =>
      delta({
        tool_calls: [{
          index,
          id: `call_${replyIndex + 1}_${index}`,
          type: "function",
          function: { name, arguments: argumentsOf(args) },
        }],
      })
    ),
    delta({}, finishReason ?? (calls.length ? "tool_calls" : "stop")),
    {
      id: `reply_${replyIndex + 1}`,
      choices: [],
      usage: {
        prompt_tokens: promptTokens,
        completion_tokens: completionTokens,
        prompt_tokens_details: { cached_tokens: cachedTokens },
      },
    },
  ];
}

function responseEventsOf({ text = "", reasoning = "", calls = [], finishReason, usage }, replyIndex) {
  const number = replyIndex + 1;
  const output = [];
  const events = [{ type: "response.created", response: { status: "in_progress", output: [] } }];
  function stream(item, emptied, deltaType, deltas) {
    const output_index = output.push(item) - 1;
    events.push({ type: "response.output_item.added", output_index, item: { ...item, ...emptied } });
    for (const delta of deltas) {
      events.push({ type: `response.${deltaType}.delta`, output_index, item_id: item.id, delta });
    }
    events.push({ type: "response.output_item.done", output_index, item });
  }
  if (reasoning) {
    const summary = [{ type: "summary_text", text: reasoning }];
    const item = { type: "reasoning", id: `rs_${number}`, summary, encrypted_content: `sealed_${number}` };
    stream(item, { summary: [], encrypted_content: null }, "reasoning_summary_text", wordsOf(reasoning));
  }
  if (text) {
    const item = { type: "message", id: `msg_${number}`, role: "assistant", content: [{ type: "output_text", text }] };
    stream(item, { content: [] }, "output_text", wordsOf(text));
  }
  for (const [index, { name, args }] of calls.entries()) {
    const ids = { id: `fc_${number}_${index}`, call_id: `call_${number}_${index}` };
    const item = { type: "function_call", ...ids, name, arguments: argumentsOf(args) };
    stream(item, { arguments: "" }, "function_call_arguments", [item.arguments]);
  }
  const { promptTokens, completionTokens, cachedTokens } = usageOf(usage);
  const status = finishReason === "length" ? "incomplete" : "completed";
  const response = {
    status,
    incomplete_details: status === "incomplete" ? { reason: "max_output_tokens" } : null,
    output,
    usage: {
      input_tokens: promptTokens,
      output_tokens: completionTokens,
      input_tokens_details: { cached_tokens: cachedTokens },
    },
  };
  return [...events, { type: `response.${status}`, response }];
}

/** A step as the events of the Messages API. The step may also have the `signature` of its reasoning. */
export function messageEventsOf(
  { text = "", reasoning = "", signature, calls = [], finishReason, usage },
  replyIndex = 0,
) {
  const { promptTokens, completionTokens, cachedTokens, cacheWriteTokens = 0 } = usageOf(usage);
  const counts = {
    input_tokens: promptTokens - cachedTokens - cacheWriteTokens,
    cache_read_input_tokens: cachedTokens,
    cache_creation_input_tokens: cacheWriteTokens,
    output_tokens: 1,
  };
  const message = { type: "message", role: "assistant", model: "main-1", content: [], usage: counts };
  const events = [{ type: "message_start", message }, { type: "ping" }];
  let blockCount = 0;
  function stream(content_block, deltas) {
    const index = blockCount++;
    events.push({ type: "content_block_start", index, content_block });
    for (const delta of deltas) events.push({ type: "content_block_delta", index, delta });
    events.push({ type: "content_block_stop", index });
  }
  if (reasoning) {
    stream({ type: "thinking", thinking: "", signature: "" }, [
      ...wordsOf(reasoning).map((thinking) => ({ type: "thinking_delta", thinking })),
      { type: "signature_delta", signature: signature ?? `signed_${replyIndex + 1}` },
    ]);
  }
  if (text) stream({ type: "text", text: "" }, wordsOf(text).map((text) => ({ type: "text_delta", text })));
  for (const [index, { name, args }] of calls.entries()) {
    const pieces = ["", ...argumentsOf(args).split(/(?<=:)/)];
    stream(
      { type: "tool_use", id: `call_${replyIndex + 1}_${index}`, name, input: {} },
      pieces.map((partial_json) => ({ type: "input_json_delta", partial_json })),
    );
  }
  const stop_reason = finishReason ?? (calls.length ? "tool_use" : "end_turn");
  const ending = { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: completionTokens } };
  return [...events, ending, { type: "message_stop" }];
}
