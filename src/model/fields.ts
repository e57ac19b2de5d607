// Servers deviate from the API in every field of a reply, so each is read on its own, and a value of the wrong type
// counts as absent. A schema would also be too slow for tens of thousands of chunks.
import { isJsonObject, type Json, type JsonObject } from "../base/json.ts";

const NO_FIELDS: JsonObject = {};
const NO_ITEMS: readonly Json[] = [];

export function asObject(value: Json | undefined): JsonObject {
  return isJsonObject(value) ? value : NO_FIELDS;
}

export function asList(value: Json | undefined): readonly Json[] {
  return Array.isArray(value) ? value : NO_ITEMS;
}

export function asString(value: Json | undefined): string {
  return typeof value === "string" ? value : "";
}

export function asCount(value: Json | undefined): number {
  return typeof value === "number" && value > 0 ? Math.round(value) : 0;
}

/** A call's arguments as text, though some servers send an object. */
export function asArgumentsText(value: Json | undefined): string {
  return typeof value === "string" ? value : value === undefined || value === null ? "" : JSON.stringify(value);
}
