import { addFormats, Ajv, Ajv2019, Ajv2020, Ajv4, type ErrorObject } from "../libs/json_schema.ts";
import type { Json, JsonObject } from "./json.ts";

const MAX_PROBLEMS = 10;

const VALIDATORS: Readonly<Record<string, typeof Ajv | typeof Ajv2020>> = {
  4: Ajv4,
  6: Ajv,
  7: Ajv,
  "2019-09": Ajv2019,
  "2020-12": Ajv2020,
};

/** Says what is wrong with a value: nothing, if it is valid. */
export type SchemaCheck = (value: Json) => string[];

/**
 * Compiles a JSON Schema of draft 4, 6, 7, 2019-09 or 2020-12, and throws if it cannot be used. `validateSchema` also
 * checks it against its meta-schema, which finds mistakes and takes some 30 ms.
 */
export function compileSchema(
  { $schema, ...schema }: JsonObject,
  { validateSchema = false } = {},
): SchemaCheck {
  // Only draft 4 calls a schema's identifier `id`.
  const draft = /draft-0(\d)|2019-09/.exec(String($schema ?? (typeof schema.id === "string" ? "draft-04" : "")));
  const name = draft?.[1] ?? draft?.[0] ?? "2020-12";
  const Validator = VALIDATORS[name];
  if (!Validator) throw new Error(`draft ${name} of JSON Schema is not supported; use draft 4 or a later one`);
  const ajv = new Validator({
    allErrors: true,
    strict: false,
    logger: false,
    validateSchema,
    ownProperties: true,
  });
  addFormats(ajv);
  // With `$async`, the check would give a promise, which passes for a yes.
  try {
    const validate = ajv.compile({ ...schema, $async: false });
    return (value) => validate(value) ? [] : (validate.errors ?? []).slice(0, MAX_PROBLEMS).map(describe);
  } catch (cause) {
    throw new Error(
      `${cause instanceof Error ? cause.message : cause} (read as draft ${name}; $schema names another)`,
      { cause },
    );
  }
}

function describe({ instancePath, message, params }: ErrorObject): string {
  const detail = params.additionalProperty ?? params.allowedValues ?? params.allowedValue;
  return `${instancePath || "the value"} ${message}${detail === undefined ? "" : `: ${JSON.stringify(detail)}`}`;
}
