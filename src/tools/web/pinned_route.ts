import { messageOf } from "../../core/errors.ts";
import { unlessFailing } from "../../os/files.ts";

const CONNECT_TIMEOUT_MS = 5000;
const SOCKS_NO_AUTHENTICATION = [5, 0];
const SOCKS_CONNECTED = [5, 0, 0, 1, 0, 0, 0, 0, 0, 0];

/**
 * Connects to one of these addresses, and offers that connection, once, as a SOCKS proxy on loopback.
 *
 * Left alone, `fetch` would look the name up again and might get another answer than the one that was checked, and
 * Deno has no way to give it an address that keeps TLS. Through this relay it still does TLS for the URL's name.
 */
export async function pinnedRoute(
  addresses: readonly string[],
  port: number,
  signal: AbortSignal,
): Promise<{ proxy: string; close(): void }> {
  const server = await connect(addresses, port, signal);
  const open = new Set<{ close(): void }>([server]);
  const close = () => {
    // The end of its stream may have closed it already.
    for (const resource of open) unlessFailing(() => resource.close());
    open.clear();
  };
  try {
    const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
    open.add(listener);
    // Whatever breaks here reaches the caller as a failed fetch.
    listener.accept().then((client) => {
      open.add(client).delete(listener);
      listener.close();
      return relay(client, server);
    }).then(close, close);
    return { proxy: `socks5h://127.0.0.1:${listener.addr.port}`, close };
  } catch (error) {
    close();
    throw error;
  }
}

async function relay(client: Deno.Conn, server: Deno.Conn): Promise<void> {
  // The client waits for each reply. Its requests are not parsed, since there is only one destination.
  for (const reply of [SOCKS_NO_AUTHENTICATION, SOCKS_CONNECTED]) {
    await client.read(new Uint8Array(512));
    await client.write(Uint8Array.from(reply));
  }
  await Promise.allSettled([client.readable.pipeTo(server.writable), server.readable.pipeTo(client.writable)]);
}

async function connect(addresses: readonly string[], port: number, signal: AbortSignal): Promise<Deno.Conn> {
  let problem;
  for (const [index, hostname] of addresses.entries()) {
    const isLast = index === addresses.length - 1;
    const attemptSignal = isLast ? signal : AbortSignal.any([signal, AbortSignal.timeout(CONNECT_TIMEOUT_MS)]);
    try {
      return await Deno.connect({ hostname, port, signal: attemptSignal });
    } catch (error) {
      signal.throwIfAborted();
      problem = `Cannot connect to ${hostname}, port ${port}: ${messageOf(error)}`;
    }
  }
  throw new Error(problem);
}
