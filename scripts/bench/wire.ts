import type { JsonObject } from "../../src/base/json.ts";
import { type Call, MODEL } from "./script.ts";

export type Api = "chat" | "responses" | "messages";
export type Reply = { id: string; text: string; calls: readonly (Call & { id: string })[] };

const wordsOf = (text: string) => text.split(/(?<= )/).filter(Boolean);

/** A reply as the body of an event stream. */
export function render(api: Api, reply: Reply): Uint8Array<ArrayBuffer> {
  const events = api === "chat"
    ? [...chunksOf(reply).map((chunk) => `data: ${JSON.stringify(chunk)}`), "data: [DONE]"]
    : (api === "messages" ? messageEventsOf : eventsOf)(reply).map((event) =>
      `event: ${event.type}\ndata: ${JSON.stringify(event)}`
    );
  return new TextEncoder().encode(`${events.join("\n\n")}\n\n`);
}

function chunksOf({ id, text, calls }: Reply): JsonObject[] {
  const chunk = (delta: JsonObject, finish_reason: string | null = null) => ({
    ...{ id, object: "chat.completion.chunk", created: 1, model: MODEL },
    choices: [{ index: 0, delta, finish_reason }],
  });
  const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
  return [
    chunk({ role: "assistant" }),
    ...wordsOf(text).map((content) => chunk({ content })),
    ...calls.map(({ id, name, args }, index) =>
      chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: JSON.stringify(args) } }] })
    ),
    { ...chunk({}, calls.length > 0 ? "tool_calls" : "stop"), usage },
  ];
}

function eventsOf({ id, text, calls }: Reply): JsonObject[] {
  const message = { type: "message", id: `msg_${id}`, role: "assistant" };
  const item = (stage: string, output_index: number, item: JsonObject) => ({
    type: `response.output_item.${stage}`,
    output_index,
    item,
  });
  const usage = { input_tokens: 100, output_tokens: 10, total_tokens: 110 };
  const place = { item_id: message.id, output_index: 0, content_index: 0 };
  return [
    { type: "response.created", response: { id } },
    ...text === "" ? [] : [
      item("added", 0, { ...message, content: [] }),
      ...wordsOf(text).map((delta) => ({ type: "response.output_text.delta", ...place, delta })),
      item("done", 0, { ...message, content: [{ type: "output_text", text }] }),
    ],
    ...calls.flatMap(({ id, name, args }, index) => {
      const call = { type: "function_call", id: `fc_${id}`, call_id: id, name };
      return [
        item("added", index, { ...call, arguments: "" }),
        item("done", index, { ...call, arguments: JSON.stringify(args) }),
      ];
    }),
    { type: "response.completed", response: { id, status: "completed", usage } },
  ];
}

function messageEventsOf({ id, text, calls }: Reply): JsonObject[] {
  const usage = { input_tokens: 100, output_tokens: 10 };
  const blocks: { start: JsonObject; deltas: JsonObject[] }[] = [
    ...text === "" ? [] : [{
      start: { type: "text", text: "" },
      deltas: wordsOf(text).map((text) => ({ type: "text_delta", text })),
    }],
    ...calls.map(({ id, name, args }) => ({
      start: { type: "tool_use", id, name, input: {} },
      deltas: [{ type: "input_json_delta", partial_json: JSON.stringify(args) }],
    })),
  ];
  return [
    { type: "message_start", message: { id, type: "message", role: "assistant", model: MODEL, content: [], usage } },
    ...blocks.flatMap(({ start, deltas }, index): JsonObject[] => [
      { type: "content_block_start", index, content_block: start },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason: calls.length > 0 ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

type Entry = {
  tool_call_id?: string;
  call_id?: string;
  tool_use_id?: string;
  content?: string | Entry[];
  output?: unknown;
};

/** The tool results in a request's body, each as JSON text, by the id of their call. */
export function resultsIn(body: string): Map<string | undefined, string> {
  const { messages, input }: { messages?: Entry[]; input?: Entry[] } = JSON.parse(body);
  return new Map(
    (messages ?? input ?? []).flatMap((entry) => [entry, ...Array.isArray(entry.content) ? entry.content : []]).map((
      entry,
    ) => [
      entry.tool_call_id ?? entry.call_id ?? entry.tool_use_id,
      JSON.stringify(entry.output ?? entry.content ?? ""),
    ]),
  );
}
