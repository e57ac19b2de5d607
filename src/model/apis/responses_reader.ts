import { asObject, isJsonObject, type Json } from "../../base/json.ts";
import type { Responses } from "../../libs/types/openai.ts";
import type { Dialect } from "../dialect.ts";
import { reportedFailure } from "../failure.ts";
import { asArgumentsText, asCount, asJson, asList, asString } from "../fields.ts";
import type { ReplyDraft, ReplyReader } from "./api.ts";
import { recordUsage, type ReportedCost } from "./usage.ts";

type Item = Partial<Responses.ResponseOutputItem>;
type Phase = Responses.ResponseOutputMessage["phase"];
type TextPart = { text?: string; refusal?: string };

export type KeptMessage = { id?: string; phase?: Phase; text: string };

/** What later requests send back with a reply. */
export type KeptItems = {
  reasoning?: Responses.ResponseReasoningItem[];
  /** The ids of the calls' items, by the ids of the calls. */
  callItemIds?: Record<string, string | undefined>;
  /** The id and the phase of the message whose text is the reply's. */
  messageId?: string;
  phase?: Phase;
  /** The remarks that came before an answer, and are not part of it. */
  commentary?: KeptMessage[];
};

export function responsesReader(draft: ReplyDraft, { maxTokens = Infinity }: Dialect): ReplyReader {
  /** The reply's items so far. Deltas, finished items and the final event all repeat them, and any may be missing. */
  let items: Item[] = [];
  const byKey = new Map<string | number | undefined, Item>();
  let streamedText = false;
  let streamedThought = false;

  function ofType<Type extends Item["type"]>(wanted: Type) {
    return items.filter((item): item is Extract<Item, { type?: Type }> => item.type === wanted);
  }

  function findItem(id: string | null | undefined, outputIndex?: number): Item | undefined {
    return id && byKey.has(id) ? byKey.get(id) : byKey.get(outputIndex);
  }

  function open(added: Item, outputIndex: number): void {
    const item = { ...added };
    items.push(item);
    for (const key of [item.id, callIdOf(item), outputIndex]) {
      if (key !== undefined && key !== null) byKey.set(key, item);
    }
  }

  /** The messages that make the reply's text, and the commentary that does not. Beside calls, it is all there is. */
  function splitMessages() {
    const messages = ofType("message");
    const remarks = messages.filter(({ phase }) => phase === "commentary");
    const isAllText = remarks.length === messages.length && draft.calls.length > 0;
    const commentary = isAllText ? [] : remarks;
    return { commentary, said: messages.filter((message) => !commentary.includes(message)) };
  }

  function close(response: Partial<Responses.Response>, status: string | undefined): void {
    if (response.error) throw reportedFailure(asJson(response));
    const output = asList(response.output).filter((item) => isJsonObject(item));
    if (output.length >= items.length) items = output.map((item) => Object.assign({}, findItem(item.id), item));
    const textOf = (messages: { content?: TextPart[] }[]) =>
      messages.map(({ content }) => joinTextParts(content)).join("\n\n");
    if (!streamedText) draft.text += textOf(ofType("message"));
    for (const { content, summary } of streamedThought ? [] : ofType("reasoning")) {
      draft.thought += joinTextParts(content) || joinTextParts(summary);
    }
    for (const { call_id, name, arguments: args } of ofType("function_call")) {
      draft.calls.push({ id: asString(call_id), name: asString(name), arguments: asArgumentsText(args) });
    }
    const { commentary, said } = splitMessages();
    if (commentary.length > 0) draft.finalText = textOf(said);

    const usage: Partial<Responses.ResponseUsage> & ReportedCost = asObject(response.usage);
    const { cached_tokens: cached, cache_write_tokens: cacheWrites } = asObject(usage.input_tokens_details);
    const { input_tokens: input, output_tokens, total_tokens: total } = usage;
    recordUsage(draft, { input, output: output_tokens, total, cached, cacheWrites }, usage);
    draft.finishReason = finishReason(response, status);
    draft.responseModel = asString(response.model);
    draft.closed = true;
  }

  function finishReason({ usage, incomplete_details }: Partial<Responses.Response>, status = "completed"): string {
    if (status === "incomplete") return asString(asObject(incomplete_details).reason) || "length";
    if (status !== "completed") return status;
    // llama.cpp calls a reply completed even when the output limit cut it off.
    if (asCount(asObject(usage).output_tokens) >= maxTokens) return "length";
    return draft.calls.length > 0 ? "tool_calls" : "stop";
  }

  return {
    event(event: Responses.ResponseStreamEvent) {
      switch (event.type) {
        case "response.output_text.delta":
        case "response.refusal.delta":
          streamedText = true;
          draft.text += asString(event.delta);
          return;
        case "response.reasoning_summary_part.added":
          if (streamedThought) draft.thought += "\n\n";
          return;
        case "response.reasoning_text.delta":
        case "response.reasoning_summary_text.delta":
          streamedThought = true;
          draft.thought += asString(event.delta);
          return;
        case "response.output_item.added": {
          const item = asObject(event.item);
          if (item.type === "message" && streamedText) draft.text += "\n\n";
          draft.mayBeSilent = item.type === "reasoning";
          draft.callFragments++;
          return open(item, event.output_index);
        }
        case "response.function_call_arguments.delta": {
          const item = findItem(event.item_id, event.output_index) ?? items.at(-1);
          if (item?.type === "function_call") item.arguments = asArgumentsText(item.arguments) + asString(event.delta);
          draft.callFragments++;
          return;
        }
        case "response.output_item.done": {
          const done = asObject(event.item);
          const item = findItem(done.id ?? callIdOf(done), event.output_index);
          if (item) Object.assign(item, done);
          else open(done, event.output_index);
          draft.callFragments++;
          return;
        }
        case "response.completed":
        case "response.incomplete":
        case "response.failed": {
          const response = asObject(event.response);
          return close(response, response.status ?? event.type.slice("response.".length));
        }
        default:
          if (event.type === "error" || asJson(event).error) throw reportedFailure(asJson(event));
      }
    },
    whole(body: Partial<Responses.Response>) {
      if (!body.output) throw reportedFailure(asJson(body));
      close(body, body.status ?? undefined);
    },
    providerData({ hasCalls }) {
      // Only a tool loop needs the reasoning back. An item with neither plain nor encrypted content refers to state on
      // the server, which stores none.
      const reasoning = ofType("reasoning")
        .filter(({ content, encrypted_content }) => hasCalls && (encrypted_content || joinTextParts(content)))
        .map(({ id, summary, content, encrypted_content }): Responses.ResponseReasoningItem => ({
          type: "reasoning",
          id: id!,
          summary: summary ?? [],
          content: content ?? undefined,
          encrypted_content: encrypted_content || undefined,
        }));
      const { commentary, said: [message] } = splitMessages();
      if (reasoning.length === 0 && commentary.length === 0 && !message?.phase) return undefined;
      const kept: KeptItems = {
        reasoning,
        callItemIds: Object.fromEntries(ofType("function_call").map(({ call_id, id }) => [asString(call_id), id])),
        messageId: message?.id,
        phase: message?.phase ?? undefined,
        ...(commentary.length > 0 &&
          { commentary: commentary.map(({ id, phase, content }) => ({ id, phase, text: joinTextParts(content) })) }),
      };
      return { responses: asJson(kept) };
    },
  };
}

function callIdOf(item: Item): string | undefined {
  return item.type === "function_call" ? item.call_id : undefined;
}

function joinTextParts(parts: TextPart[] | Json | undefined): string {
  return asString(parts) ||
    asList(parts).map(asObject).map(({ text, refusal }) => asString(text ?? refusal)).join("");
}
