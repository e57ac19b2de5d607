import { isJsonObject, type Json, type JsonObject } from "../base/json.ts";

const PLAIN = ["type", "description", "enum", "const", "required", "$ref"];
const NESTED = ["items", "anyOf", "oneOf", "allOf"];
const NAMED = ["properties", "$defs", "definitions"];

/** A schema's structure alone, which any server can turn into a grammar. Calls are still checked against the whole. */
export function simpleSchema(schema: JsonObject): JsonObject {
  const nested = (part: Json | undefined): Json =>
    Array.isArray(part) ? part.map(nested) : isJsonObject(part) ? simpleSchema(part) : {};
  const keywords = Object.entries(schema).flatMap(([keyword, value]): [string, Json | undefined][] => {
    if (PLAIN.includes(keyword)) return [[keyword, value]];
    if (NESTED.includes(keyword)) return [[keyword, nested(value)]];
    if (!NAMED.includes(keyword) || !isJsonObject(value)) return [];
    return [[keyword, Object.fromEntries(Object.entries(value).map(([name, part]) => [name, nested(part)]))]];
  });
  return Object.fromEntries(keywords);
}
