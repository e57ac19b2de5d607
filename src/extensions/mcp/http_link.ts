import { settlesWithin } from "../../base/time.ts";
import { parseHttpUrl } from "../../base/urls.ts";
import { VERSION } from "../../base/version.ts";
import type { ExtensionContext } from "../../core/extension.ts";
import {
  type FetchLike,
  isJSONRPCRequest,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "../../libs/mcp_client.ts";
import { createHttp } from "../../net/http.ts";
import { type McpServerConfig, transportKind } from "./config.ts";
import { createTokenProvider, readClientCertificate } from "./credentials.ts";
import { markInexactNumbers } from "./exact_numbers.ts";
import { MAX_MESSAGE_BYTES, type McpLink, STREAM_ENDED } from "./link.ts";

const PROBE_MS = 1500;
const TERMINATE_SESSION_MS = 500;

/** A server at a URL, over Streamable HTTP or the older HTTP with SSE. */
export function httpLink(config: McpServerConfig, context: ExtensionContext): McpLink {
  const kind = transportKind(config);
  const url = parseUrl(config);
  const ownHeaders = parseHeaders(config);
  const closed = new AbortController();
  const http = createHttp({
    environment: context.environment,
    clientCertificate: readClientCertificate(config, context),
  });

  // The entry's headers are added here, for its own origin only: the client would also send them to a sign-in server.
  const fetch: FetchLike = async (input, init) => {
    const headers = new Headers(new URL(input).origin === url.origin ? ownHeaders : {});
    if (!headers.has("user-agent")) headers.set("user-agent", `agentao-mcp/${VERSION}`);
    for (const [name, value] of new Headers(init?.headers)) headers.set(name, value);
    const signal = init?.signal ? AbortSignal.any([init.signal, closed.signal]) : closed.signal;
    return await limitBody(await http.fetch(input, { ...init, headers, signal }));
  };

  /** Looks at what a GET returns. Call it only after a failed or slow handshake: a real server may serve a page too. */
  async function probe(redirect: RequestRedirect): Promise<string | undefined> {
    const response = await fetch(url, {
      headers: { accept: "application/json, text/event-stream" },
      redirect,
      signal: AbortSignal.timeout(PROBE_MS),
    }).catch(() => undefined);
    await response?.body?.cancel().catch(() => {});
    const type = response?.ok ? mediaType(response) : "";
    if (type === "text/event-stream" && kind === "http" && redirect === "follow") {
      return 'it offers an event stream there; if it is an older server, set "type": "sse"';
    }
    if (type === "" || /json|event-stream/.test(type)) return undefined;
    return `${url.origin}${url.pathname} is a web page (${type}), not an MCP endpoint; such a URL often ends in /mcp`;
  }

  const authProvider = createTokenProvider(config, context, { fetch, signal: closed.signal });
  const transport = kind === "sse"
    ? closeWhenStreamEnds(new SSEClientTransport(url, { fetch, authProvider }))
    : failUnansweredRequests(new StreamableHTTPClientTransport(url, { fetch, authProvider }));

  return {
    transport,
    explainHandshake: () => probe("follow"),
    explainSilence: () => probe("manual"),
    async close(gracefully) {
      if (gracefully && transport instanceof StreamableHTTPClientTransport) {
        await settlesWithin(transport.terminateSession(), TERMINATE_SESSION_MS);
      }
      await transport.close();
      closed.abort();
      http.close();
    },
  };
}

function parseUrl({ url = "" }: McpServerConfig): URL {
  const parsed = parseHttpUrl(url);
  if (!parsed) throw new Error("its url must start with http:// or https://");
  if (parsed.username || parsed.password) throw new Error("its url holds a password; use an Authorization header");
  return parsed;
}

/** The runtime's own error would quote the value, which is often a secret. */
function parseHeaders({ headers = {} }: McpServerConfig): Headers {
  const checked = new Headers();
  for (const [name, value] of Object.entries(headers)) {
    try {
      checked.set(name, value);
    } catch {
      throw new Error(`its header ${JSON.stringify(name)} has a character that HTTP does not allow`);
    }
  }
  return checked;
}

function mediaType(response: Response): string {
  return (response.headers.get("content-type") ?? "").split(";")[0]!.trim().toLowerCase();
}

/** Drops the body of a web page, and fails one that is too large. An event stream is measured event by event. */
async function limitBody(response: Response): Promise<Response> {
  const type = mediaType(response);
  if (response.body === null) return response;
  if (type === "text/html") {
    await response.body.cancel();
    return new Response(null, response);
  }
  let bytes = 0;
  let tail = "";
  const decoder = new TextDecoder();
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      const text = type === "text/event-stream" ? tail + decoder.decode(chunk) : "";
      tail = text.slice(-2);
      bytes = /\n\r?\n|\r\r/.test(text) ? 0 : bytes + chunk.length;
      if (bytes > MAX_MESSAGE_BYTES) throw new Error(`it sent a message of more than ${MAX_MESSAGE_BYTES} bytes`);
      controller.enqueue(chunk);
    },
  });
  return new Response(
    response.body.pipeThrough(limit).pipeThrough(markInexactNumbers({ byLine: type === "text/event-stream" })),
    response,
  );
}

/** The session of an SSE server ends with its stream. Left alone, the stream would reopen without a handshake. */
function closeWhenStreamEnds(transport: SSEClientTransport): Transport {
  transport.onerror = (error) => {
    // Afterwards, so that a failing handshake reports its own error first.
    if (error instanceof SseError) queueMicrotask(() => void transport.close());
  };
  return transport;
}

/** Fails a request whose stream ends unanswered, which the client would otherwise wait on until its timeout. */
function failUnansweredRequests(transport: StreamableHTTPClientTransport): Transport {
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (!isJSONRPCRequest(message)) return send(message, options);
    const error = { code: STREAM_ENDED, message: "the stream ended before the answer" };
    const onRequestStreamEnd = () => transport.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return send(message, { onRequestStreamEnd, ...options });
  };
  return transport;
}
