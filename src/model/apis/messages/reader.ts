import { asObject } from "../../../base/json.ts";
import type { ToolCall } from "../../../core/messages.ts";
import type { ErrorResponse, Messages } from "../../../libs/types/anthropic.ts";
import { AttemptFailure, reportedFailure } from "../../failure.ts";
import { asArgumentsText, asCount, asJson, asList, asString } from "../../fields.ts";
import type { ReplyDraft, ReplyReader } from "../api.ts";
import { recordUsage, type ReportedCost } from "../usage.ts";

type Usage = Partial<Messages.MessageDeltaUsage> & Partial<Pick<Messages.Usage, "cache_creation">> & ReportedCost;

/** A block of the reply, as it is kept for later requests. Text and calls are in the message itself. */
type OutlineEntry =
  | { type: "thinking"; thinking: string; signature: string }
  | { type: "redacted_thinking"; data: string }
  | { type: "text"; length: number }
  | { type: "tool_use" };

/** A block that deltas may still add to. A call's input is whole at its start only if no delta follows. */
type OpenBlock = { entry: OutlineEntry; call?: ToolCall; hasDeltas?: boolean };

/** The names that events and results have for these stop reasons, whichever API was used. */
const FINISH_REASONS: Partial<Record<Messages.StopReason, string>> = {
  end_turn: "stop",
  stop_sequence: "stop",
  tool_use: "tool_calls",
};

export function messagesReader(draft: ReplyDraft): ReplyReader {
  const outline: OutlineEntry[] = [];
  const blocks = new Map<number, OpenBlock>();
  let usage: Usage = {};

  function openBlock(content: Messages.ContentBlock, index: number): void {
    const block = startOf(asObject(content));
    if (!block) return;
    outline.push(block.entry);
    blocks.set(index, block);
    if (block.call) draft.calls.push(block.call);
    // The server may hide thinking, and holds back each of a call's arguments until it is whole.
    draft.mayBeSilent = block.entry.type !== "text";
    draft.callFragments++;
  }

  function startOf(block: Partial<Messages.ContentBlock>): OpenBlock | undefined {
    switch (block.type) {
      case "text":
        draft.text += asString(block.text);
        return { entry: { type: block.type, length: asString(block.text).length } };
      case "thinking":
        draft.thought += asString(block.thinking);
        return {
          entry: { type: block.type, thinking: asString(block.thinking), signature: asString(block.signature) },
        };
      case "redacted_thinking":
        return { entry: { type: block.type, data: asString(block.data) } };
      case "tool_use": {
        const call = { id: asString(block.id), name: asString(block.name), arguments: asArgumentsText(block.input) };
        return { entry: { type: block.type }, call };
      }
    }
  }

  function extendBlock(delta: Partial<Messages.RawContentBlockDelta>, block: OpenBlock | undefined): void {
    const entry = block?.entry;
    switch (delta.type) {
      case "text_delta":
        draft.text += asString(delta.text);
        if (entry?.type === "text") entry.length += asString(delta.text).length;
        return;
      case "thinking_delta":
        draft.thought += asString(delta.thinking);
        if (entry?.type === "thinking") entry.thinking += asString(delta.thinking);
        return;
      case "signature_delta":
        if (entry?.type === "thinking") entry.signature = asString(delta.signature);
        return;
      case "input_json_delta":
        if (!block?.call || !delta.partial_json) return;
        block.call.arguments = (block.hasDeltas ? block.call.arguments : "") + asString(delta.partial_json);
        block.hasDeltas = true;
        draft.callFragments++;
    }
  }

  /** The counts are totals so far, and an event may leave any of them out, or give it as zero. */
  function readUsage(update: Usage): void {
    const reported = Object.entries(update).filter(([name, value]) => value || !(name in usage));
    usage = { ...usage, ...Object.fromEntries(reported) };
    const { cache_read_input_tokens: cached, cache_creation_input_tokens: cacheWrites } = usage;
    const input = asCount(usage.input_tokens) + asCount(cached) + asCount(cacheWrites);
    const hourCacheWrites = usage.cache_creation?.ephemeral_1h_input_tokens;
    recordUsage(draft, { input, output: usage.output_tokens, cached, cacheWrites, hourCacheWrites }, usage);
  }

  function readEnding({ stop_reason, stop_details }: Partial<Messages.RawMessageDeltaEvent.Delta>): void {
    if (!stop_reason) return;
    draft.finishReason = FINISH_REASONS[stop_reason] ?? asString(stop_reason);
    draft.finishDetail = asString(asObject(stop_details).explanation);
  }

  function readMessage(message: Partial<Messages.Message>): void {
    draft.responseModel = asString(message.model);
    asList(message.content).forEach(openBlock);
    readUsage(asObject(message.usage));
  }

  return {
    event(event: Messages.RawMessageStreamEvent | ErrorResponse) {
      switch (event.type) {
        case "content_block_delta":
          return extendBlock(asObject(event.delta), blocks.get(event.index));
        case "content_block_start":
          return openBlock(event.content_block, event.index);
        case "message_start":
          // A gateway that starts over would otherwise have its two attempts joined into one reply.
          if (outline.length > 0) throw new AttemptFailure("broken", "The model server started its reply over");
          return readMessage(asObject(event.message));
        case "message_delta":
          readUsage(asObject(event.usage));
          return readEnding(asObject(event.delta));
        case "message_stop":
          draft.closed = true;
          return;
        default:
          if (event.type === "error" || "error" in event) throw reportedFailure(asJson(event));
      }
    },
    whole(body: Partial<Messages.Message>) {
      if (!Array.isArray(body.content)) throw reportedFailure(asJson(body));
      readMessage(body);
      readEnding(body);
    },
    providerData: () => outline.some(({ type }) => type.endsWith("thinking")) ? { messages: outline } : undefined,
  };
}
