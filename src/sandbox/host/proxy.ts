// The HTTP proxy that opens the listed hosts to commands.
import type { Environment } from "../../base/json.ts";
import { portOf } from "../../base/urls.ts";
import { messageOf } from "../../core/errors.ts";
import { proxyFor } from "../../net/proxy.ts";
import { parseHostList } from "../plan/host_list.ts";
import { forward, send, type Serve } from "./connections.ts";

export type ProxyOptions = {
  hosts: readonly string[];
  /** May name the operator's own proxy, to which allowed connections are then forwarded. */
  environment: Environment;
  warn(message: string, topic?: string): void;
};

const MAX_HEAD_BYTES = 1 << 16;
const MAX_REPORTED_HOSTS = 10;

export function allowsHost(hosts: readonly string[], target: URL): boolean {
  return parseHostList(hosts).some(({ hostname, port, isWildcard }) => {
    if (port !== undefined && port !== portOf(target)) return false;
    return isWildcard ? target.hostname.endsWith(`.${hostname}`) : target.hostname === hostname;
  });
}

export function serveProxy({ hosts, environment, warn }: ProxyOptions): Serve {
  const refused = new Set<string>();

  return async (client, opened, signal) => {
    const { lines: [requestLine = "", ...headers], rest } = await readHead(client);
    const [method, address = "", version] = requestLine.split(" ");
    const tunnels = method === "CONNECT";
    const target = URL.parse(tunnels ? `https://${address}` : address);
    if (!target || (!tunnels && target.protocol !== "http:")) return await reply(client, "400 Bad Request");
    const authority = `${target.hostname}:${portOf(target)}`;
    if (!allowsHost(hosts, target)) {
      const refusal = `A command was refused a connection to ${authority}, which is not in sandbox.network.`;
      if (refused.size < MAX_REPORTED_HOSTS && refused.add(authority)) warn(refusal);
      return await reply(client, "403 Forbidden", refusal);
    }

    const upstream = URL.parse(proxyFor(target, environment) ?? "");
    // Only this request's body may follow it to the operator's proxy: a second request there would go unchecked.
    const limit = upstream && !tunnels ? bodyLength(headers) : Infinity;
    if (limit === undefined) return await reply(client, "411 Length Required");
    let server: Deno.Conn;
    try {
      opened.push(server = await connect(upstream ?? target, signal));
      if (upstream?.protocol === "https:") {
        opened.push(server = await Deno.startTls(server as Deno.TcpConn, { hostname: upstream.hostname }));
      }
    } catch (error) {
      return await reply(client, "502 Bad Gateway", `Cannot reach ${authority}: ${messageOf(error)}`);
    }
    const credentials = upstream?.username ? [`Proxy-Authorization: Basic ${basicCredentials(upstream)}`] : [];
    if (tunnels && !upstream) await sendHead(client, ["HTTP/1.1 200 Connection established"]);
    else if (tunnels) {
      await sendHead(server, [`CONNECT ${authority} HTTP/1.1`, `Host: ${authority}`, ...credentials]);
      // After a refusal the connection would still speak to the operator's proxy, which opens any host.
      const answer = await readHead(server);
      if (!/^HTTP\/1\.[01] 200/.test(answer.lines[0] ?? "")) {
        return await reply(client, "502 Bad Gateway", answer.lines[0]);
      }
      await sendHead(client, ["HTTP/1.1 200 Connection established"]);
      await send(client, answer.rest);
    } else {
      const kept = headers.filter((line) => !/^(host|connection|proxy-[\w-]+)\s*:/i.test(line));
      const path = (upstream ? target.origin : "") + target.pathname + target.search;
      const own = [`Host: ${target.host}`, "Connection: close", ...credentials];
      await sendHead(server, [`${method} ${path} ${version}`, ...own, ...kept]);
    }
    await send(server, rest.subarray(0, limit));
    forward(client, server, limit - rest.length).catch(() => {});
    await forward(server, client);
  };
}

function connect(url: URL, signal: AbortSignal): Promise<Deno.TcpConn> {
  return Deno.connect({ hostname: url.hostname.replace(/^\[|\]$/g, ""), port: portOf(url), signal });
}

function basicCredentials({ username, password }: URL): string {
  return btoa(unescape(`${username}:${password}`));
}

/** Undefined for a chunked body or an ambiguous length, which would allow request smuggling at the next proxy. */
function bodyLength(headers: string[]): number | undefined {
  const [framing = "content-length: 0", ...more] = headers.filter((line) =>
    /^\s*(content-length|transfer-encoding)\b/i.test(line)
  );
  const length = /^content-length:\s*(\d+)\s*$/i.exec(framing)?.[1];
  return length === undefined || more.length > 0 ? undefined : Number(length);
}

async function readHead(connection: Deno.Conn): Promise<{ lines: string[]; rest: Uint8Array }> {
  const buffer = new Uint8Array(MAX_HEAD_BYTES);
  for (let text = ""; text.length < buffer.length;) {
    const count = await connection.read(buffer.subarray(text.length));
    if (count === null) break;
    // One character for each byte, so that positions in the text are positions in the buffer.
    text += String.fromCharCode(...buffer.subarray(text.length, text.length + count));
    const end = text.indexOf("\r\n\r\n");
    if (end < 0) continue;
    const lines = text.slice(0, end).split("\r\n");
    if (lines.some((line) => /[\r\n]/.test(line))) break;
    return { lines, rest: buffer.subarray(end + 4, text.length) };
  }
  throw new Error("Not an HTTP message");
}

function sendHead(connection: Deno.Conn, lines: string[]): Promise<void> {
  return send(connection, Uint8Array.from(`${lines.join("\r\n")}\r\n\r\n`, (character) => character.charCodeAt(0)));
}

async function reply(client: Deno.Conn, status: string, text = status): Promise<void> {
  const body = new TextEncoder().encode(`${text}\n`);
  await sendHead(client, [
    `HTTP/1.1 ${status}`,
    "Content-Type: text/plain",
    `Content-Length: ${body.length}`,
    "Connection: close",
  ]);
  await send(client, body);
}
