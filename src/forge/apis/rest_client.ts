// Requests to a forge's API: retries, rate limits, paging, and errors that name the cure.
import { isJsonObject, type Json, type JsonObject, tryParseJson } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import { delay, within } from "../../base/time.ts";
import { VERSION } from "../../base/version.ts";
import * as z from "../../libs/zod.ts";
import { readAtMost, readEnd } from "../../net/body.ts";
import { type Http, NetworkError, transferProblem } from "../../net/http.ts";
import { retryAfterMs } from "../../net/retry_after.ts";
import { maskCredentials } from "../../policy/secrets/redactor.ts";
import type { Target } from "../target.ts";

export type Connection = { target: Target; http: Http; signal: AbortSignal };

export type Call = {
  /** Completes "Cannot …" in an error. */
  to: string;
  /** The permission that the token must have, in the forge's own words. */
  needs: string;
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** Below the API's root, unless it is a whole URL. */
  path: string;
  query?: Record<string, string>;
  body?: JsonObject;
  /** Marks a POST that does no harm if it arrives twice. */
  repeatable?: true;
  /** The cure for a refusal that its status does not explain. */
  cureFor?(said: string): string | undefined;
};

/** The forge answered, and did not do what was asked. */
export class ForgeRefusal extends Error {
  override readonly name = "ForgeRefusal";

  constructor(message: string, readonly status: number, readonly said: string) {
    super(message);
  }
}

/** The forge may or may not have done what was asked. */
export class LostReply extends Error {
  override readonly name = "LostReply";
}

/** For `catch`: gives undefined for a refusal with one of these statuses, and throws anything else again. */
export function ifRefused(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof ForgeRefusal && statuses.includes(error.status)) return undefined;
    throw error;
  };
}

const RETRY_DELAYS_MS = [250, 1000, 4000];
const TIMEOUT_MS = 60_000;
const MAX_RATE_LIMIT_WAIT_MS = 120_000;
const MAX_REPLY_BYTES = 64 * 1024 * 1024;
const MAX_LOG_BYTES = 256 * 1024;
const MAX_PAGES = 100;

/**
 * Creates something at most once. After a lost reply it only looks for the result, and never sends the request again,
 * since the first one may still be on its way.
 */
export async function createOnce<T>(create: () => Promise<T>, find: () => Promise<T | undefined>): Promise<T> {
  try {
    return await create();
  } catch (error) {
    if (!(error instanceof LostReply)) throw error;
    for (const delayMs of RETRY_DELAYS_MS) {
      await delay(delayMs);
      const found = await find();
      if (found !== undefined) return found;
    }
    throw error;
  }
}

type Reply = { status: number; headers: Headers; text: string };

export class RestClient {
  /** `pageSize` is the query that asks for the largest page. */
  constructor(
    private readonly connection: Connection,
    private readonly dialect: { headers?: Record<string, string>; pageSize: Record<string, string> },
  ) {}

  async send(call: Call): Promise<void> {
    await this.#request(call, readWhole);
  }

  async text(call: Call): Promise<string> {
    return (await this.#request(call, readWhole)).text;
  }

  /** The end of a log of any length. */
  async logEnd(call: Call): Promise<string> {
    return (await this.#request(call, (response) => readEnd(response, MAX_LOG_BYTES))).text;
  }

  async json<T>(call: Call, schema: z.ZodMiniType<T>): Promise<T> {
    return parseReply(call, await this.text(call), schema);
  }

  /** Every item of a list. Pages are asked for by number, as a server behind a proxy may link to another address. */
  async list<T>(call: Call, page: z.ZodMiniType<T[]>): Promise<T[]> {
    const items: T[] = [];
    for (let number = 1; number <= MAX_PAGES; number++) {
      const query = { ...call.query, ...this.dialect.pageSize, page: String(number) };
      const { text, headers } = await this.#request({ ...call, query }, readWhole);
      const found = parseReply(call, text, page);
      items.push(...found);
      const hasMore = /rel="next"/.test(headers.get("link") ?? "") || headers.get("x-next-page") ||
        Number(headers.get("x-total-count")) > items.length;
      if (!hasMore || found.length === 0) return items;
    }
    throw new Error(`Cannot ${call.to}: the list has more than ${MAX_PAGES} pages`);
  }

  async #request(call: Call, read: (response: Response) => Promise<Uint8Array>): Promise<Reply> {
    const { signal } = this.connection;
    const isRepeatable = call.method !== "POST" || call.repeatable;
    for (let attempt = 0;; attempt++) {
      let delayMs = RETRY_DELAYS_MS[attempt];
      const reply = await this.#attempt(call, read);
      const limitMs = typeof reply === "string" ? undefined : rateLimitMs(reply);
      if (limitMs !== undefined) {
        if (delayMs === undefined || limitMs > MAX_RATE_LIMIT_WAIT_MS) {
          const minutes = Math.max(1, Math.ceil(limitMs / 60_000));
          throw new Error(`Cannot ${call.to}: the token is over its rate limit; run this again in ${minutes} min`);
        }
        delayMs = Math.max(delayMs, limitMs);
      } else if (typeof reply === "string" || reply.status >= 500) {
        if (delayMs === undefined || !isRepeatable) {
          const problem = typeof reply === "string" ? reply : this.#describe(reply);
          throw new LostReply(`Cannot ${call.to} (${problem}); run this again, which posts nothing twice`);
        }
      } else {
        const wasDeleted = call.method === "DELETE" && attempt > 0 && reply.status === 404;
        if (reply.status >= 300 && !wasDeleted) throw this.#refusal(call, reply);
        return reply;
      }
      await delay(delayMs, signal);
    }
  }

  /** Gives the reply, or says why none came. */
  async #attempt(call: Call, read: (response: Response) => Promise<Uint8Array>): Promise<Reply | string> {
    const { target, http, signal } = this.connection;
    const url = new URL(call.path.startsWith("/") ? target.apiUrl + call.path : call.path);
    url.search = new URLSearchParams(call.query).toString();
    const headers = {
      authorization: `Bearer ${target.token}`,
      "user-agent": `agentao/${VERSION}`,
      ...call.body && { "content-type": "application/json" },
      ...this.dialect.headers,
    };
    const body = call.body && JSON.stringify(call.body);
    try {
      return await within({ ms: TIMEOUT_MS, message: "no reply in time", signal }, async (signal) => {
        const response = await http.fetch(url, { method: call.method, headers, body, signal });
        const text = new TextDecoder().decode(await read(response));
        return { status: response.status, headers: response.headers, text };
      });
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof NetworkError && error.permanent) throw error;
      return transferProblem(error);
    }
  }

  #describe({ status, text }: Reply): string {
    const said = oneLine(
      maskCredentials(messagesIn(tryParseJson(text)).join(": "), [this.connection.target.token]),
      300,
    );
    return `HTTP ${status}${said && `: ${said}`}`;
  }

  #refusal(call: Call, reply: Reply): ForgeRefusal {
    const { tokenVariable, repo } = this.connection.target;
    const said = this.#describe(reply);
    const cures: Record<number, string> = {
      401: `the token in ${tokenVariable} is wrong or has expired, so replace it`,
      403: `give the token in ${tokenVariable} ${call.needs}`,
      404: `check that it exists in ${repo}, and that the token in ${tokenVariable} has ${call.needs}`,
    };
    const cure = reply.status < 400
      ? "the repository or the API has moved, so correct --repo or --api-url"
      : call.cureFor?.(said) ?? cures[reply.status] ?? "mend that on the forge, and run this again";
    return new ForgeRefusal(`Cannot ${call.to} (${said}); ${cure}`, reply.status, said);
  }
}

async function readWhole(response: Response): Promise<Uint8Array> {
  const { bytes, isCut } = await readAtMost(response, MAX_REPLY_BYTES);
  if (isCut) throw new NetworkError(`The forge's reply has more than ${MAX_REPLY_BYTES} bytes`, true);
  return bytes;
}

function parseReply<T>(call: Call, text: string, schema: z.ZodMiniType<T>): T {
  const { data, error } = z.safeParse(schema, tryParseJson(text));
  if (!error) return data;
  const place = error.issues[0]?.path.join(".") || "its top";
  throw new Error(`Cannot ${call.to}: the reply is not this forge's API (at ${place}); check --forge and --api-url`);
}

/** How long to wait, if this reply is a rate limit. GitHub sends those as 403 too, and asks for a minute by default. */
function rateLimitMs({ status, headers, text }: Reply): number | undefined {
  if (status !== 429 && status !== 403) return undefined;
  const header = (name: string) => headers.get(`x-ratelimit-${name}`) ?? headers.get(`ratelimit-${name}`);
  const resetMs = header("remaining") === "0" ? Math.max(0, Number(header("reset")) * 1000 - Date.now()) : undefined;
  return retryAfterMs(headers) ?? resetMs ?? (status === 429 || /rate limit/i.test(text) ? 60_000 : undefined);
}

/** The sentences in an error's body, which each forge nests in its own way. */
function messagesIn(value: Json | undefined): string[] {
  if (typeof value === "string") return value ? [value] : [];
  if (Array.isArray(value)) return value.flatMap(messagesIn);
  if (!isJsonObject(value)) return [];
  const known = [value.message, value.errors, value.error, value.error_description].flatMap(messagesIn);
  return known.length > 0 || "message" in value ? known : Object.values(value).flatMap(messagesIn);
}
