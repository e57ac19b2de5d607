/** A value that survives `JSON.stringify`. */
export type Json = string | number | boolean | null | readonly Json[] | JsonObject;

/** A JSON object. A key whose value is `undefined` counts as absent. */
export type JsonObject = { readonly [key: string]: Json | undefined };

/** Environment variables by name. */
export type Environment = Readonly<Record<string, string>>;

const RAW_JSON = JSON as unknown as { rawJSON(text: string): JsonObject; isRawJSON(value: unknown): boolean };

/** A copy that nobody can change, to hand to a host's code. Strings, and objects of a class, are shared. */
export function frozenCopy<T>(value: T): T {
  if (Array.isArray(value)) return Object.freeze(value.map(frozenCopy)) as T;
  if (!isJsonObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.freeze(
    Object.fromEntries(Object.entries(value).map(([key, member]) => [key, frozenCopy(member)])),
  ) as T;
}

export function isJsonObject(value: unknown): value is JsonObject {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return false;
  // A stream asks this several times for each chunk, and `isRawJSON` is slow.
  return !("rawJSON" in value && RAW_JSON.isRawJSON(value));
}

const NO_FIELDS: JsonObject = {};

type FieldsOf<T> = [T] extends [Json | undefined] ? JsonObject : Partial<Extract<T, object>>;

/** The value if it is an object, and otherwise an empty one. A value that has an SDK's type keeps it. */
export function asObject<T>(value: T): FieldsOf<T> {
  return (isJsonObject(value) ? value : NO_FIELDS) as FieldsOf<T>;
}

/** The value of JSON text, or undefined if it is not JSON. */
export function tryParseJson(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The object that JSON text holds, or undefined if it holds anything else. */
export function tryParseObject(text: string): JsonObject | undefined {
  const value = tryParseJson(text);
  return isJsonObject(value) ? value : undefined;
}

/** A copy without the keys that are undefined or null, which can be spread over another object. */
export function withoutUnset<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, member]) => member !== undefined && member !== null)) as T;
}

/** Whether this is a JSON number that JavaScript would change, such as an identifier of twenty digits. */
export function isInexactNumber(token: string): boolean {
  if (!/^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(token) || (token.length < 16 && !/e/i.test(token))) return false;
  const digits = (text: string) => text.replace(/e.*|\D/gi, "").replace(/^0+|(?<!0)0+$/g, "");
  return digits(token) !== digits(String(Number(token))) || (!/[.e]/i.test(token) && String(Number(token)) !== token);
}

/** A value that `JSON.stringify` writes as this very text. */
export function rawNumber(token: string): Json {
  return RAW_JSON.rawJSON(token);
}

/** Like `tryParseJson`, for values that we only carry: each number that JavaScript would change stays as it was written. */
export function tryParseExactJson(text: string): Json | undefined {
  const value = tryParseJson(text);
  if (value === undefined || !/\d[\d.]{15}|\de[+-]?\d{3}/i.test(text)) return value;
  return JSON.parse(
    text,
    (_key, member, { source = "" }: { source?: string } = {}) =>
      typeof member === "number" && isInexactNumber(source) ? rawNumber(source) : member,
  );
}

/** The value with JavaScript's nearest number in the place of each one that `tryParseExactJson` kept. */
export function withPlainNumbers<T extends Json | undefined>(value: T): T {
  if (RAW_JSON.isRawJSON(value)) return JSON.parse(JSON.stringify(value));
  if (Array.isArray(value)) return value.map(withPlainNumbers) as unknown as T;
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withPlainNumbers(member)])) as T;
}

/** JSON for a format with one value a line. Some readers, such as Python's `splitlines`, break lines at these characters too. */
export function jsonLine(value: unknown): string {
  return escapeLineBreaks(JSON.stringify(value));
}

export function escapeLineBreaks(json: string): string {
  return json.replace(
    /[\x85\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** JSON without lone surrogates, which many parsers refuse. */
export function wellFormedJson(value: object | Json): string {
  const text = JSON.stringify(value);
  if (!text.includes("\\ud")) return text;
  return JSON.stringify(value, (_key, part) => typeof part === "string" ? part.toWellFormed() : part);
}
