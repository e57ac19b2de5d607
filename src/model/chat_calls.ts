import { type JsonObject, tryParseJson } from "../base/json.ts";
import type { ToolCall } from "../core/messages.ts";
import { argumentsIn, objectIn, textIn } from "./fields.ts";

/** Joins streamed fragments into `calls`. Servers omit, repeat and reuse ids, indexes and names, so none is trusted alone. */
export function callJoiner(calls: ToolCall[]): (fragment: JsonObject) => void {
  const byIndex = new Map<number, ToolCall>();
  const byId = new Map<string, ToolCall>();

  return (fragment) => {
    const piece = callIn(fragment);
    const index = typeof fragment.index === "number" ? fragment.index : undefined;
    const named = byId.get(piece.id);
    let call = index === undefined ? named ?? calls.at(-1) : byIndex.get(index);
    // Calls may take turns under one index. A new index on bare arguments is just a counter of fragments.
    if (call ? call.id !== piece.id : !piece.name) call = named ?? call ?? (piece.id ? undefined : calls.at(-1));

    if (call && isRepetition(call, piece)) return;
    if (call && !opensAnother(call, piece)) extend(call, piece);
    else calls.push(call = piece);
    if (index !== undefined) byIndex.set(index, call);
    if (call.id) byId.set(call.id, call);
  };
}

/** A call, or a fragment of one. Fields that we do not know, such as a thought signature, are kept to be sent back. */
export function callIn(fragment: JsonObject): ToolCall {
  const { id, index: _index, type: _type, function: called, ...outer } = fragment;
  const { name, arguments: args, ...inner } = objectIn(called);
  const extra = withValues({ ...outer, function: withValues(inner) });
  return {
    id: textIn(id).trim(),
    name: textIn(name),
    arguments: argumentsIn(args),
    ...(extra && { providerData: extra }),
  };
}

function withValues(fields: JsonObject): JsonObject | undefined {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined && value !== null);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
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
