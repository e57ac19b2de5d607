// Classifies and describes the errors of the official MCP client.
import { oneLine } from "../../base/text.ts";
import { messageOf } from "../../core/errors.ts";
import {
  InsufficientScopeError,
  OAuthError,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SseError,
  UnauthorizedError,
} from "../../libs/mcp_client.ts";
import * as z from "../../libs/zod.ts";
import { STREAM_ENDED } from "./link.ts";

const MAX_MESSAGE_CHARS = 2000;
const HEADER_MISMATCH = -32_020;

function httpStatus(error: unknown): number | undefined {
  return error instanceof SdkHttpError ? error.status : error instanceof SseError ? error.code : undefined;
}

export function isAuthFailure(error: unknown): boolean {
  return [401, 403].includes(httpStatus(error) ?? 0) ||
    error instanceof UnauthorizedError || error instanceof OAuthError || error instanceof InsufficientScopeError;
}

export function isTimeout(error: unknown): boolean {
  return error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
}

/** The server itself answered, with an error. */
export function isRefusal(error: unknown): boolean {
  return error instanceof ProtocolError && error.code !== STREAM_ENDED;
}

/** The server expected other arguments to be mirrored in headers, which means that our copy of the schema is stale. */
export function isHeaderMismatch(error: unknown): boolean {
  return error instanceof ProtocolError && error.code === HEADER_MISMATCH;
}

/** The request was rejected without being run, because the server has forgotten the session. Many say so with a 400. */
export function isSessionExpired(error: unknown): boolean {
  return httpStatus(error) === 404 || (httpStatus(error) === 400 && /session/i.test(messageOf(error)));
}

/** The server may speak only the protocol versions that have no `initialize`. */
export function refusesInitialize(error: unknown): boolean {
  const codes: number[] = [ProtocolErrorCode.MethodNotFound, ProtocolErrorCode.UnsupportedProtocolVersion];
  if (error instanceof ProtocolError) return codes.includes(error.code);
  return httpStatus(error) !== undefined && codes.some((code) => messageOf(error).includes(String(code)));
}

/** Describes an error on one line. It is masked before it is cut, since the cut could leave half a secret. */
export function describeError(error: unknown, mask: (text: string) => string): string {
  if (error instanceof z.$ZodError) {
    const fields = error.issues.map(({ path }) => path.join(".")).filter(Boolean).join(", ");
    return `its answer does not follow the protocol${fields && ` (${oneLine(mask(fields), 200)})`}`;
  }
  const message = oneLine(mask(messageOf(error)).replace(/^Error POSTing to endpoint: /, ""), MAX_MESSAGE_CHARS);
  return error instanceof SdkHttpError ? [`HTTP ${error.status}`, message].filter(Boolean).join(": ") : message;
}
