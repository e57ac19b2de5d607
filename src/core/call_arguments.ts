import { isInexactNumber, isJsonObject, type Json, type JsonObject, tryParseExactJson } from "../base/json.ts";

/**
 * Reads a call's arguments, forgiving what models commonly get wrong: a Markdown fence, double encoding, raw line
 * breaks, trailing commas and Python's literals. Text that stops early is never completed, since that would run half
 * a call.
 */
export function parseCallArguments(text: string): JsonObject | undefined {
  let source = text.trim();
  if (/^(|null|none)$/i.test(source)) return {};
  if (source.startsWith("```") && source.endsWith("```")) source = source.slice(0, -3).replace(/^```\w*/, "");
  const value = parseLoosely(source);
  const decoded = typeof value === "string" ? parseLoosely(value) : value;
  return isJsonObject(decoded) ? decoded : undefined;
}

function parseLoosely(text: string): Json | undefined {
  const strict = tryParseExactJson(text);
  return strict === undefined ? tryParseExactJson(respell(text)) : strict;
}

/** Rewrites each token as JSON. An unterminated string takes the rest of the text, which keeps the pass linear. */
function respell(text: string): string {
  const tokens = /"([^"\\]*(?:\\[^][^"\\]*)*)("?)|'([^'\\]*(?:\\[^][^'\\]*)*)('?)|,\s*(?=[}\]])|True|False|None/g;
  return text.replace(tokens, (token, double?: string, doubleEnd?: string, single?: string, singleEnd?: string) => {
    const content = double ?? single;
    if (content !== undefined) return doubleEnd || singleEnd ? JSON.stringify(unescaped(content)) : token;
    return token.startsWith(",") ? "" : token === "None" ? "null" : token.toLowerCase();
  });
}

/** An unknown escape keeps its backslash, as in Python: it is usually part of a regular expression. */
function unescaped(content: string): string {
  return content.replace(
    /\\(?:u[\da-fA-F]{4}|["\\/bfnrt'])/g,
    (escape) => escape === "\\'" ? "'" : JSON.parse(`"${escape}"`),
  );
}

/** Converts text to the number, boolean, list or object that the schema asks for, and drops nulls that mean "unset". */
export function coerceArguments(args: JsonObject, schema: JsonObject): JsonObject {
  return coerceFields(args, flattenSchema(schema, schema), schema);
}

function coerceFields(value: JsonObject, alternatives: readonly JsonObject[], root: JsonObject): JsonObject {
  const fields = Object.entries(value).flatMap(([name, field]): [string, Json | undefined][] => {
    const schemas = alternatives.flatMap(({ properties }) =>
      isJsonObject(properties) && Object.hasOwn(properties, name) ? flattenSchema(properties[name], root) : []
    );
    if (field === undefined || schemas.length === 0) return [[name, field]];
    const isRequired = alternatives.some(({ required }) => Array.isArray(required) && required.includes(name));
    if (field === null && !isRequired && !accepts(schemas, "null")) return [];
    return [[name, coerce(field, schemas, root)]];
  });
  return Object.fromEntries(fields);
}

function coerce(given: Json, alternatives: readonly JsonObject[], root: JsonObject): Json {
  const value = typeof given === "string" && !accepts(alternatives, "string") ? fromText(given, alternatives) : given;
  if (isJsonObject(value)) return coerceFields(value, alternatives, root);
  if (!Array.isArray(value)) return value;
  const items = alternatives.flatMap(({ items }) => flattenSchema(items, root));
  return value.map((item) => coerce(item, items, root));
}

function fromText(text: string, alternatives: readonly JsonObject[]): Json {
  const value = parseLoosely(/^\s*(true|false)\s*$/i.test(text) ? text.toLowerCase() : text);
  if (value === undefined) return text;
  // An identifier too long for a number would silently become another one.
  if (isInexactNumber(text.trim()) || (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER)) {
    return text;
  }
  const type = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
  return accepts(alternatives, type) || (Number.isInteger(value) && accepts(alternatives, "integer")) ? value : text;
}

function accepts(alternatives: readonly JsonObject[], wanted: string): boolean {
  return alternatives.some(({ type, anyOf, oneOf, allOf, $ref }) =>
    type === undefined ? !(anyOf ?? oneOf ?? allOf ?? $ref) : [type].flat().includes(wanted)
  );
}

/** A schema with all that it combines or refers to. */
function flattenSchema(schema: Json | undefined, root: JsonObject, seen = new Set<Json>()): JsonObject[] {
  if (!isJsonObject(schema) || seen.has(schema)) return [];
  seen.add(schema);
  const target = typeof schema.$ref === "string" && schema.$ref.startsWith("#")
    ? schema.$ref.split("/").slice(1).reduce<Json | undefined>((at, key) => isJsonObject(at) ? at[key] : null, root)
    : undefined;
  const parts = [schema.anyOf, schema.oneOf, schema.allOf].flatMap((list) => Array.isArray(list) ? list : []);
  return [schema, ...[target, ...parts].flatMap((part) => flattenSchema(part, root, seen))];
}

/** Finds a tool whose name differs only in case, separators or an affix. A merely similar name is never guessed. */
export function resolveToolName(name: string, known: readonly string[]): string | undefined {
  if (known.includes(name)) return name;
  const letters = (text: string) => text.toLowerCase().replace(/[\s_-]/g, "");
  const spelled = letters(name).replace(/^functions\./, "");
  for (const wanted of [spelled, spelled.replace(/tool$/, "")]) {
    const matches = known.filter((candidate) => letters(candidate) === wanted);
    if (matches.length > 0) return matches.length === 1 ? matches[0] : undefined;
  }
}
