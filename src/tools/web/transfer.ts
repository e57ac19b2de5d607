import type { Environment } from "../../base/json.ts";
import { within } from "../../base/time.ts";
import { VERSION } from "../../base/version.ts";
import { readAtMost } from "../../net/body.ts";
import { createHttp, transferProblem } from "../../net/http.ts";

export const MAX_BODY_BYTES = 5 * 1024 * 1024;
const TIME_LIMIT_MS = 30_000;

/** A response, with its body read up to the limit. */
export type WebResponse = { status: number; headers: Headers; body: Uint8Array; isCut: boolean };

export function withTimeLimit<T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  return within(
    { ms: TIME_LIMIT_MS, message: `No complete answer came within ${TIME_LIMIT_MS / 1000} s.`, signal },
    work,
  );
}

/** One request on a connection of its own, which is closed afterwards. */
export async function transfer(
  url: URL,
  init: Omit<RequestInit, "headers"> & { headers?: Record<string, string> },
  environment: Environment,
): Promise<WebResponse> {
  const http = createHttp({ environment });
  try {
    const response = await http.fetch(url, {
      ...init,
      headers: { "user-agent": `agentao/${VERSION}`, ...init.headers },
    });
    const { bytes: body, isCut } = await readAtMost(response, MAX_BODY_BYTES).catch((error) => {
      init.signal?.throwIfAborted();
      throw new Error(`The answer from ${url.origin} broke off: ${transferProblem(error)}`);
    });
    return { status: response.status, headers: response.headers, body, isCut };
  } finally {
    http.close();
  }
}
