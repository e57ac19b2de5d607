// Servers deviate from the API in every field of a reply, so each is read on its own, and a value of the wrong type
// counts as absent. A schema would also be too slow for tens of thousands of chunks. A value that has an SDK's type
// keeps it through these functions, so the compiler checks the name of each field that is read.
import { type Json, type JsonObject, withoutUnset } from "../base/json.ts";

const NO_ITEMS: readonly Json[] = [];

export function asList(value: Json | undefined): readonly Json[];
export function asList<T>(value: readonly T[] | string | null | undefined): readonly T[];
export function asList(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : NO_ITEMS;
}

export function asString(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function asCount(value: unknown): number {
  return typeof value === "number" && value > 0 ? Math.round(value) : 0;
}

/** A call's arguments as text, though some servers send an object. */
export function asArgumentsText(value: unknown): string {
  return typeof value === "string" ? value : value === undefined || value === null ? "" : JSON.stringify(value);
}

/** Drops the SDK's type from a part of a reply. It was parsed from JSON, which the SDK's interfaces do not say. */
export function asJson(value: object): JsonObject {
  return value as JsonObject;
}

/** The fields that are set, or undefined if none is. */
export function unlessEmpty(fields: JsonObject): JsonObject | undefined {
  const set = withoutUnset(fields);
  return Object.keys(set).length > 0 ? set : undefined;
}
