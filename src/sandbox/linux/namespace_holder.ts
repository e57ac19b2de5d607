// The code that runs in the holder process. Under `deno run` these functions are passed to `deno eval` as source text,
// so they may refer to nothing outside themselves.

/** The argument that makes the compiled program a holder. */
export const HOLDER_ARGUMENT = "--hold-network-namespace";

/** Connections to this address and port in the namespace go to the host's Unix socket. */
export type Forward = { address: string; port: number; socket: string };

/** The first of the forwards is the proxy's, without which the namespace is of no use. */
export type HolderTask = { raisesLoopback: boolean; forwards: readonly Forward[] };

/** A new network namespace begins with its loopback interface down. It also gets the forwards' IPv4 addresses. */
export function raiseLoopback(forwards: readonly Forward[]): void {
  const AF_INET = 2, SOCK_DGRAM = 2, SOCK_CLOEXEC = 0x80000, IFF_UP = 1;
  const SIOCGIFFLAGS = 0x8913n, SIOCSIFFLAGS = 0x8914n, SIOCSIFADDR = 0x8916n;
  const libc = Deno.dlopen("libc.so.6", {
    socket: { parameters: ["i32", "i32", "i32"], result: "i32" },
    ioctl: { parameters: ["i32", "u64", "buffer"], result: "i32" },
    close: { parameters: ["i32"], result: "i32" },
  });
  const request = new Uint8Array(40);
  request.set(new TextEncoder().encode("lo"));
  request[16] = IFF_UP;
  const socket = libc.symbols.socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  libc.symbols.ioctl(socket, SIOCSIFFLAGS, request);
  // gVisor refuses that call, but its interface is up from the start.
  const isUp = libc.symbols.ioctl(socket, SIOCGIFFLAGS, request) === 0 && ((request[16] ?? 0) & IFF_UP) !== 0;
  const addresses = new Set(
    forwards.map(({ address }) => address).filter((address) => /^(?!127\.)[\d.]+$/.test(address)),
  );
  for (const [index, address] of [...addresses].entries()) {
    const alias = new Uint8Array(40);
    alias.set(new TextEncoder().encode(`lo:${index}`));
    alias.set([AF_INET, 0, 0, 0, ...address.split(".").map(Number)], 16);
    libc.symbols.ioctl(socket, SIOCSIFADDR, alias);
  }
  libc.symbols.close(socket);
  libc.close();
  if (!isUp) throw new Error("the kernel refused to bring up the loopback interface");
}

/** Prepares the namespace, prints "ready", and forwards connections to the proxy until stdin is closed. */
export async function holdNamespace(
  { raisesLoopback, forwards }: HolderTask,
  raise: typeof raiseLoopback,
): Promise<never> {
  // This process has no seccomp filter, so commands must not be able to trace it.
  const PR_SET_DUMPABLE = 4;
  Deno.dlopen("libc.so.6", { prctl: { parameters: ["i32", "u64"], result: "i32" } }).symbols.prctl(PR_SET_DUMPABLE, 0n);
  if (raisesLoopback) raise(forwards);
  for (const [index, { address, port, socket }] of forwards.entries()) {
    let listener: Deno.Listener;
    try {
      listener = Deno.listen({ hostname: address, port });
    } catch (error) {
      if (index === 0) throw error;
      continue;
    }
    // `pipeTo` closes a socket when its input ends, which would cut off the reply to a half-closed connection.
    const forward = async (from: Deno.Conn, to: Deno.Conn) => {
      const buffer = new Uint8Array(1 << 16);
      for (let length; (length = await from.read(buffer)) !== null;) {
        for (let sent = 0; sent < length;) sent += await to.write(buffer.subarray(sent, length));
      }
      await to.closeWrite();
    };
    const relay = async (inside: Deno.Conn) => {
      const outside = await Deno.connect({ transport: "unix", path: socket });
      await Promise.all([forward(inside, outside), forward(outside, inside)]).finally(() => outside.close());
    };
    (async () => {
      for await (const inside of listener) relay(inside).catch(() => {}).finally(() => inside.close());
    })();
  }
  console.log("ready");
  await Deno.stdin.readable.pipeTo(new WritableStream());
  Deno.exit(0);
}
