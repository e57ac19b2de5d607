import { isJsonObject, type Json, type JsonObject } from "../../base/json.ts";
import { createRedactor } from "../../policy/secrets/redactor.ts";
import { redactShapes, redactTokens } from "../../policy/secrets/shapes.ts";
import { objectIn } from "../read_lines.ts";

const MARK = /\[REDACTED(?::(\w{1,40}))?\]/g;

const NAME = String.raw`(?:(?:api|access|secret|private)[ _-]?key|secret|passw(?:or)?d)`;
const ASSIGNED = String.raw`[\\"']{0,2}[ \t]{0,8}[:=][ \t]{0,8}`;
/** No spaces, and nothing that starts a call, an index or an interpolation. */
const LITERAL = String.raw`[^\s"'\x60\\(){}[\]<>$,;]`;
const WITH_DIGIT = String.raw`(?=${LITERAL}{0,200}\d)`;

/** Where a secret's name is given a value that is written out, as opposed to an expression or a type. */
const WRITTEN_OUT = [
  new RegExp(
    String.raw`(?:${NAME}${ASSIGNED}\\?["']|token${ASSIGNED}\\?["']${WITH_DIGIT})[^\s"'$\{<]{8,512}["']`,
    "gi",
  ),
  new RegExp(String.raw`(?:${NAME}|token)(?:=|: {1,8})${WITH_DIGIT}${LITERAL}{8,512}(?=[\s"'&]|$)`, "gi"),
  new RegExp(String.raw`(?:${NAME.toUpperCase()}|TOKEN)=${LITERAL}{8,512}(?=[\s"';]|$)`, "g"),
  new RegExp(String.raw`--[a-z-]{0,30}(?:${NAME}|token)=${LITERAL}{8,512}`, "g"),
  new RegExp(
    String.raw`(?:authorization${ASSIGNED}[\\"']{0,2}(?:\w{5,6} )?|bearer )[\w.~+/=-]{20,512}(?=[\s"'\\]|$)`,
    "gi",
  ),
  new RegExp(String.raw`://[^\s:/@]{0,64}:${LITERAL}{1,256}@`, "g"),
];
const STAND_IN = /\b(?:example|dummy|fake|placeholder|changeme|your)[\W_]|int\d\d?array|:(?:pass|password)@/i;

/** Redacts every string of a payload. A call's arguments get the narrower treatment that lets source code through. */
export function redactPayload(payload: JsonObject): JsonObject {
  return mapStrings(payload, (text, keys) => {
    if (keys.includes("args")) return redactArgument(text);
    return keys.at(-1) === "arguments" ? redactArgumentText(text) : redactShapes(text);
  });
}

export function hasRedactionMark(text: string): boolean {
  return text.search(MARK) >= 0;
}

/** Counts marks by kind, also those that were set before the event reached us. */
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

/**
 * Playback needs arguments whole, and `token = readToken()` is no secret. So the broad patterns apply only to the lines
 * on which a credential is written out.
 */
function redactArgument(text: string): string {
  return redactTokens(text).replace(/.+/g, (line) => {
    const writtenOut = WRITTEN_OUT.some((pattern) => line.match(pattern)?.some((found) => !STAND_IN.test(found)));
    return writtenOut ? redactShapes(line) : line;
  });
}

/** Works on the values, since a pattern run over JSON text would miss escaped secrets and could eat a quote. */
function redactArgumentText(text: string): string {
  const args = objectIn(text);
  if (!args) return redactArgument(text);
  const redacted = JSON.stringify(mapStrings(createRedactor().scrub(args), redactArgument));
  return redacted === JSON.stringify(args) ? text : redacted;
}
