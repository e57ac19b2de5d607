import { asObject, tryParseJson } from "../../base/json.ts";
import type { ToolCall } from "../../core/messages.ts";
import type { Chat } from "../../libs/types/openai.ts";
import { asArgumentsText, asJson, asString, unlessEmpty } from "../fields.ts";

export type CallFragment = Partial<Chat.ChatCompletionChunk.Choice.Delta.ToolCall>;

/**
 * Joins streamed fragments into `calls`. Servers omit, repeat and reuse ids, indexes and names, so none of these is
 * trusted alone.
 */
export function callJoiner(calls: ToolCall[]): (fragment: CallFragment) => void {
  const byIndex = new Map<number, ToolCall>();
  const byId = new Map<string, ToolCall>();

  return (fragment) => {
    const piece = parseCall(fragment);
    const index = typeof fragment.index === "number" ? fragment.index : undefined;
    const sameId = byId.get(piece.id);
    let call = index === undefined ? sameId ?? calls.at(-1) : byIndex.get(index);
    // Several calls may be interleaved under one index. A new index on a fragment without a name or an id is only a
    // fragment counter.
    if (call ? call.id !== piece.id : !piece.name) call = sameId ?? call ?? (piece.id ? undefined : calls.at(-1));

    if (call && isRepetition(call, piece)) return;
    if (call && !opensAnother(call, piece)) extend(call, piece);
    else calls.push(call = piece);
    if (index !== undefined) byIndex.set(index, call);
    if (call.id) byId.set(call.id, call);
  };
}

/** Reads a call or a fragment of one. Unknown fields, such as a thought signature, are kept to be sent back. */
export function parseCall(fragment: CallFragment): ToolCall {
  const { id, index: _index, type: _type, function: called, ...outer } = fragment;
  const { name, arguments: args, ...inner } = asObject(called);
  const extra = unlessEmpty({ ...asJson(outer), function: unlessEmpty(inner) });
  return {
    id: asString(id).trim(),
    name: asString(name),
    arguments: asArgumentsText(args),
    ...(extra && { providerData: extra }),
  };
}

function isComplete({ arguments: text }: ToolCall): boolean {
  return text.trimEnd().endsWith("}") && tryParseJson(text) !== undefined;
}

/** Some servers end by sending the whole call once more. */
function isRepetition(call: ToolCall, piece: ToolCall): boolean {
  return piece.id !== "" && piece.id === call.id && piece.name === call.name && piece.arguments === call.arguments &&
    isComplete(call);
}

function opensAnother(call: ToolCall, piece: ToolCall): boolean {
  if (piece.id && call.id && piece.id !== call.id) return piece.name !== "" || isComplete(call);
  if (!piece.name) return false;
  const looksNew = piece.name !== call.name || piece.arguments.trimStart().startsWith("{");
  return looksNew && call.name !== "" && isComplete(call);
}

function extend(call: ToolCall, piece: ToolCall): void {
  call.id ||= piece.id;
  if (piece.name.startsWith(call.name)) call.name = piece.name;
  else if (!call.arguments) call.name += piece.name;
  // An empty object is how some servers announce a call whose arguments follow.
  const announced = call.arguments.length === 2 && call.arguments === "{}" && piece.arguments.startsWith("{");
  call.arguments = announced ? piece.arguments : call.arguments + piece.arguments;
  if (piece.providerData) call.providerData = { ...call.providerData, ...piece.providerData };
}
