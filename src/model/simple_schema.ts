import { isJsonObject, type Json, type JsonObject } from "../base/json.ts";

const KEPT_KEYWORDS = ["type", "description", "enum", "const", "required", "$ref"];
const SUBSCHEMA_KEYWORDS = ["items", "anyOf", "oneOf", "allOf"];
const SCHEMA_MAP_KEYWORDS = ["properties", "$defs", "definitions"];

/**
 * Reduces a schema to its structure, which any server can turn into a grammar. Calls are still validated against the
 * full schema.
 */
export function simpleSchema(schema: JsonObject): JsonObject {
  const simplify = (part: Json | undefined): Json =>
    Array.isArray(part) ? part.map(simplify) : isJsonObject(part) ? simpleSchema(part) : {};
  const keywords = Object.entries(schema).flatMap(([keyword, value]): [string, Json | undefined][] => {
    if (KEPT_KEYWORDS.includes(keyword)) return [[keyword, value]];
    if (SUBSCHEMA_KEYWORDS.includes(keyword)) return [[keyword, simplify(value)]];
    if (!SCHEMA_MAP_KEYWORDS.includes(keyword) || !isJsonObject(value)) return [];
    return [[keyword, Object.fromEntries(Object.entries(value).map(([name, part]) => [name, simplify(part)]))]];
  });
  return Object.fromEntries(keywords);
}
