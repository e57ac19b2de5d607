// Holds requests and mocked replies to GitHub's own description of its REST API, which `.ci/run` fetches.
import assert from "node:assert/strict";
import { compileSchema } from "../../src/base/json_schema.ts";
import { tryLstat } from "../../src/os/files.ts";
import { root } from "../support/program.ts";

const FOLDER = `${root}.tools/github-openapi/package/generated`;
const EDITIONS = ["api.github.com", "ghes-3.17"];

export const hasDescription = EDITIONS.every((edition) => tryLstat(`${FOLDER}/${edition}.json`));

let descriptions;

/** Throws unless GitHub and its oldest Enterprise Server both document this exchange. */
export function checkExchange(exchange) {
  descriptions ??= EDITIONS.map((edition) => JSON.parse(Deno.readTextFileSync(`${FOLDER}/${edition}.json`)));
  for (const description of descriptions) checkAgainst(description, exchange);
}

function checkAgainst(description, { method, path, query, body, status, reply }) {
  const resolved = (node) =>
    node?.$ref ? node.$ref.split("/").slice(1).reduce((it, key) => it[key], description) : node;
  const label = `${method} ${path}`;
  const fits = (template) =>
    new RegExp(
      `^${template.replace("{ref}", ".+").replace(/\{\w+(_id|_number)\}/g, "\\d+").replace(/\{.+?\}/g, "[^/]+")}$`,
    )
      .test(path);
  const operation = Object.entries(description.paths)
    .find(([template, item]) => item[method.toLowerCase()] && fits(template))?.[1][method.toLowerCase()];
  assert.ok(operation, `${label} is not documented`);

  /**
   * The part of a schema that bears on a value, in which a field that it does not name is an error. A mocked reply has
   * only the fields that we read, so nothing is required of it.
   */
  function strict(node, value, isReply) {
    const { type, enum: choices, nullable, required, properties, items, oneOf, anyOf = oneOf, allOf } = resolved(node);
    if (value === null && nullable) return {};
    if (allOf?.length === 1) return strict(allOf[0], value, isReply);
    const given = Object.entries(properties ?? {}).filter(([name]) => value?.[name] !== undefined);
    return {
      type,
      enum: choices,
      required: isReply ? undefined : required,
      anyOf: anyOf?.map((option) => strict(option, value, isReply)),
      prefixItems: items && value?.length ? [...value].map((item) => strict(items, item, isReply)) : undefined,
      ...properties && {
        properties: Object.fromEntries(given.map(([name, field]) => [name, strict(field, value[name], isReply)])),
        additionalProperties: false,
      },
    };
  }
  function checkBody(holder, value, isReply) {
    const schema = resolved(holder)?.content?.["application/json"]?.schema;
    assert.equal(schema === undefined, value === undefined, `${label}: a body is missing or not documented`);
    if (schema) assert.deepEqual(compileSchema(strict(schema, value, isReply))(value), [], label);
  }

  for (const [name, value] of Object.entries(query)) {
    const parameter = operation.parameters.map(resolved).find((it) => it.in === "query" && it.name === name);
    assert.ok(parameter && (parameter.schema.enum?.includes(value) ?? true), `${label} does not take ${name}=${value}`);
  }
  checkBody(operation.requestBody, body, false);
  assert.ok(operation.responses[status], `${label} does not answer ${status}`);
  checkBody(operation.responses[status], reply, true);
}
