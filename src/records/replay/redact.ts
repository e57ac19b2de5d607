import { isJsonObject, type Json, type JsonObject, tryParseObject } from "../../base/json.ts";
import { createRedactor } from "../../policy/secrets/redactor.ts";
import { redactShapes } from "../../policy/secrets/shapes.ts";
import { redactSourceCode } from "../../policy/secrets/source_code.ts";

const MARK = /\[REDACTED(?::(\w{1,40}))?\]/g;

/** Redacts every string of a payload. Playback needs a call's arguments intact, so they count as source code. */
export function redactPayload(payload: JsonObject): JsonObject {
  return mapStrings(payload, (text, keys) => {
    if (keys.includes("args")) return redactSourceCode(text);
    return keys.at(-1) === "arguments" ? redactJsonArguments(text) : redactShapes(text);
  });
}

export function hasRedactionMark(text: string): boolean {
  return text.search(MARK) >= 0;
}

/** Counts `[REDACTED]` marks by kind, including those that the event stream's redactor had already put in. */
export function countMarks(text: string): Record<string, number> {
  const counts = new Map<string, number>();
  for (const [, kind = "known_secret"] of text.matchAll(MARK)) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  return Object.fromEntries(counts);
}

/** A copy with each string changed. `keys` leads from the top to the string. */
export function mapStrings(object: JsonObject, change: (text: string, keys: readonly string[]) => string): JsonObject {
  function visit(value: Json | undefined, keys: readonly string[]): Json | undefined {
    if (typeof value === "string") return change(value, keys);
    if (Array.isArray(value)) return value.map((item) => visit(item, keys) ?? null);
    if (!isJsonObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, visit(member, [...keys, key])]));
  }
  return visit(object, []) as JsonObject;
}

/** Works on the values, since a pattern run over JSON text would miss escaped secrets and could eat a quote. */
function redactJsonArguments(text: string): string {
  const args = tryParseObject(text);
  if (!args) return redactSourceCode(text);
  const redacted = JSON.stringify(mapStrings(createRedactor().scrub(args), redactSourceCode));
  return redacted === JSON.stringify(args) ? text : redacted;
}
