import { addFormats, Ajv, Ajv2019, Ajv2020, type ErrorObject } from "../libs/json_schema.ts";
import type { Json, JsonObject } from "./json.ts";

const MAX_PROBLEMS = 10;

/** Says what is wrong with a value: nothing, if it is valid. */
export type SchemaCheck = (value: Json) => string[];

/**
 * Compiles a JSON Schema of draft 7, 2019-09 or 2020-12, and throws if it cannot be used. `validateSchema` also
 * checks it against its meta-schema, which finds mistakes and takes some 30 ms.
 */
export function compileSchema(
  { $schema, ...schema }: JsonObject,
  { validateSchema = false } = {},
): SchemaCheck {
  const dialect = String($schema ?? "");
  const Validator = dialect.includes("draft-0") ? Ajv : dialect.includes("2019-09") ? Ajv2019 : Ajv2020;
  const ajv = new Validator({
    allErrors: true,
    strict: false,
    logger: false,
    validateSchema,
    ownProperties: true,
  });
  addFormats(ajv);
  // With `$async`, the check would give a promise, which passes for a yes.
  const validate = ajv.compile({ ...schema, $async: false });
  return (value) => validate(value) ? [] : (validate.errors ?? []).slice(0, MAX_PROBLEMS).map(describe);
}

function describe({ instancePath, message, params }: ErrorObject): string {
  const detail = params.additionalProperty ?? params.allowedValues ?? params.allowedValue;
  return `${instancePath || "the value"} ${message}${detail === undefined ? "" : `: ${JSON.stringify(detail)}`}`;
}
