// What the servers share that the host runs for commands: accepting their connections, and relaying bytes.
import { messageOf } from "../../core/errors.ts";
import { unlessFailing } from "../../os/files.ts";

/** `opened` takes each further connection, to be closed with the client's. `signal` aborts when the server closes. */
export type Serve = (client: Deno.Conn, opened: Deno.Conn[], signal: AbortSignal) => Promise<void>;

export type Server = { close(): Promise<void> };

/** Commands must not be able to use up Agentao's descriptors. A further client waits until another has finished. */
const MAX_CONNECTIONS = 512;

export function startServer(listener: Deno.Listener, serve: Serve, warn: (message: string) => void): Server {
  const closing = new AbortController();
  const sessions = new Map<Promise<void>, Deno.Conn[]>();

  const accepting = (async () => {
    for await (const client of listener) {
      const opened: Deno.Conn[] = [client];
      const session: Promise<void> = serve(client, opened, closing.signal).catch(() => {}).finally(() => {
        closeAll(opened);
        sessions.delete(session);
      });
      sessions.set(session, opened);
      if (closing.signal.aborted) closeAll(opened);
      if (sessions.size >= MAX_CONNECTIONS) await Promise.race(sessions.keys());
    }
  })().catch((error) => warn(`The sandbox's proxy stopped: ${messageOf(error)}`));

  return {
    async close() {
      closing.abort();
      unlessFailing(() => listener.close());
      sessions.forEach(closeAll);
      await accepting;
      await Promise.all(sessions.keys());
    },
  };
}

function closeAll(connections: Deno.Conn[]): void {
  for (const connection of connections) unlessFailing(() => connection.close());
}

export async function send(connection: Deno.Conn, bytes: Uint8Array): Promise<void> {
  for (let sent = 0; sent < bytes.length;) sent += await connection.write(bytes.subarray(sent));
}

/** `pipeTo` would close the socket when its input ends, and so cut off the reply to a half-closed connection. */
export async function forward(from: Deno.Conn, to: Deno.Conn, limit = Infinity): Promise<void> {
  const buffer = new Uint8Array(1 << 16);
  for (let left = limit; left > 0;) {
    const count = await from.read(buffer.subarray(0, left));
    if (count === null) return await to.closeWrite();
    await send(to, buffer.subarray(0, count));
    left -= count;
  }
}
