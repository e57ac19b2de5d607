// Tools as a server will take them. Calls are still validated against the full schemas.
import { asObject, isJsonObject, type Json, type JsonObject } from "../base/json.ts";
import type { ToolSchema } from "../core/ports/model.ts";
import type { Dialect } from "./dialect.ts";
import { asList, asString } from "./fields.ts";

const KEPT_KEYWORDS = ["type", "description", "enum", "const", "required", "$ref"];
const SUBSCHEMA_KEYWORDS = ["items", "anyOf", "oneOf", "allOf"];
const SCHEMA_MAP_KEYWORDS = ["properties", "$defs", "definitions"];
/** Subschemas that the simple form leaves out. */
const MINOR_SUBSCHEMA_KEYWORDS = ["additionalProperties", "prefixItems"];

const portableSchemas = new WeakMap<JsonObject, JsonObject>();

export function adaptTools(
  tools: readonly ToolSchema[],
  { maxTools = Infinity, simpleSchemas }: Dialect,
): ToolSchema[] {
  const dropped = toolsBeyond(maxTools, tools);
  return tools.filter((tool) => !dropped.includes(tool)).map((tool) => {
    const portable = portableSchema(tool.parameters);
    return { ...tool, parameters: simpleSchemas ? simpleSchema(portable) : portable };
  });
}

/** The tools that do not fit a limit on their number. Those of MCP servers go first, since a run needs its own. */
export function toolsBeyond(limit: number, tools: readonly ToolSchema[]): ToolSchema[] {
  const rank = ({ name }: ToolSchema) => Number(name.startsWith("mcp_"));
  return tools.toSorted((one, other) => rank(one) - rank(other)).slice(limit);
}

/**
 * MCP allows any JSON Schema, but OpenAI and Anthropic refuse a whole request for one schema whose top is not a plain
 * object, and OpenAI for an array without `items`.
 */
function portableSchema(schema: JsonObject): JsonObject {
  let portable = portableSchemas.get(schema);
  if (!portable) portableSchemas.set(schema, portable = withArrayItems(flattened(schema, schema, new Set())));
  return portable;
}

/** One object schema that accepts all that this one does, with the properties of all of its branches. */
function flattened(schema: JsonObject, root: JsonObject, visited: ReadonlySet<JsonObject>): JsonObject {
  const { anyOf, oneOf, allOf, $ref, not: _not, enum: _enum, const: _const, ...own } = schema;
  const path = new Set([...visited, schema]);
  const flatten = (branches: readonly Json[]) =>
    branches.filter(isJsonObject).filter((branch) => !path.has(branch)).map((branch) => flattened(branch, root, path));
  const conjuncts = [own, ...flatten([...asList(allOf), resolveReference(asString($ref), root)])];
  const alternatives = flatten([...asList(anyOf), ...asList(oneOf)]);
  if (conjuncts.length === 1 && alternatives.length === 0) return { properties: {}, ...own, type: "object" };

  const requiredBy = ({ required }: JsonObject) => asList(required).map(asString);
  const choices = alternatives.map(requiredBy);
  const alwaysRequired = choices.flat().filter((name) => choices.every((names) => names.includes(name)));
  const hint = choices.flat().length > alwaysRequired.length &&
    `Give one of these sets of parameters: ${choices.map((names) => names.join(" and ") || "none").join("; ")}.`;
  return {
    ...own,
    type: "object",
    description: [own.description, hint].filter(Boolean).join("\n") || undefined,
    properties: mergedProperties([...conjuncts, ...alternatives]),
    required: [...new Set([...conjuncts.flatMap(requiredBy), ...alwaysRequired])],
  };
}

function resolveReference(reference: string, root: JsonObject): Json {
  const [, keyword = "", name = ""] = /^#\/(\$defs|definitions)\/(.+)/.exec(reference) ?? [];
  return asObject(root[keyword])[name] ?? null;
}

/** A property that the branches define differently may take any of their forms. */
function mergedProperties(branches: readonly JsonObject[]): JsonObject {
  const entries = branches.flatMap(({ properties }) => Object.entries(asObject(properties)));
  return Object.fromEntries([...Map.groupBy(entries, ([name]) => name)].map(([name, group]) => {
    const forms = [...new Map(group.map(([, form = {}]) => [JSON.stringify(form), form])).values()];
    return [name, forms.length === 1 ? forms[0] : { anyOf: forms }];
  }));
}

function withArrayItems(schema: JsonObject): JsonObject {
  const lacksItems = [schema.type].flat().includes("array") && schema.items === undefined;
  return mapSubschemas(lacksItems ? { ...schema, items: {} } : schema, withArrayItems);
}

/** Reduces a schema to its structure, which any server can turn into a grammar. */
function simpleSchema(schema: JsonObject): JsonObject {
  const kept = [...KEPT_KEYWORDS, ...SUBSCHEMA_KEYWORDS, ...SCHEMA_MAP_KEYWORDS];
  const structure = Object.fromEntries(Object.entries(schema).filter(([keyword]) => kept.includes(keyword)));
  return mapSubschemas(structure, simpleSchema, () => ({}));
}

/** Changes each direct subschema. `changeBoolean` is for the schemas `true` and `false`. */
function mapSubschemas(
  schema: JsonObject,
  change: (subschema: JsonObject) => JsonObject,
  changeBoolean = (subschema: Json): Json => subschema,
): JsonObject {
  const visit = (part: Json = null): Json =>
    Array.isArray(part) ? part.map((item) => visit(item)) : isJsonObject(part) ? change(part) : changeBoolean(part);
  return Object.fromEntries(
    Object.entries(schema).map(([keyword, value]) => {
      if (SUBSCHEMA_KEYWORDS.includes(keyword) || MINOR_SUBSCHEMA_KEYWORDS.includes(keyword)) {
        return [keyword, visit(value)];
      }
      if (!SCHEMA_MAP_KEYWORDS.includes(keyword)) {
        return [keyword, value];
      }
      return [keyword, Object.fromEntries(Object.entries(asObject(value)).map(([name, part]) => [name, visit(part)]))];
    }),
  );
}
