import { parseWithSchema } from "../../config/documents/validation.ts";
import { failureOf, messageOf } from "../../core/errors.ts";
import { RequestError } from "../../libs/acp.ts";
import type * as z from "../../libs/zod.ts";

/** The session is unknown, busy or cannot be loaded. */
export const invalidRequest = (message: string): RequestError => new RequestError(-32600, message);

export const invalidParams = (message: string): RequestError => new RequestError(-32602, message);

/** The cause goes into `message`, which is all that most editors show. `data.type` is as in a run's envelope. */
export function asRequestError(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  const { message, type, reason } = failureOf(error);
  return new RequestError(-32603, message, { type, reason });
}

/** Makes a parser whose error names the field and what is wrong with it. */
export function paramsParser<T>(schema: z.core.$ZodType<T>): (params: unknown) => T {
  return (params) => {
    try {
      return parseWithSchema(schema, params ?? {}, "params");
    } catch (error) {
      throw invalidParams(messageOf(error));
    }
  };
}
