// Tells commands the addresses of the listed services, such as a CI job's `postgres`. It asks no other server, so a
// question cannot carry data out of the sandbox. It speaks DNS over TCP, since UDP is closed.
import type { Service } from "../plan/host_list.ts";
import { send, type Serve } from "./connections.ts";

/** Makes the GNU C library ask over TCP. */
export const RESOLVER_OPTION = "use-vc";

const HEADER_BYTES = 12, TYPE_A = 1, CLASS_IN = 1, NO_SUCH_NAME = 3, TTL_SECONDS = 60;
const ANSWER_FLAGS = 0x8580, POINTER_TO_QUESTION = 0xc00c;

/** The IPv4 addresses at which a resolver with this `resolv.conf` asks. */
export function nameServerAddresses(resolvConf: string): string[] {
  const named = resolvConf.match(/(?<=^nameserver[ \t]+)\d+(\.\d+){3}/gm);
  return named ? [...new Set(named)] : ["127.0.0.1"];
}

export function serveNames(services: readonly Service[]): Serve {
  return async (client) => {
    for (;;) {
      const [high = 0, low = 0] = await readExactly(client, 2);
      const reply = answer(await readExactly(client, high << 8 | low), services);
      await send(client, Uint8Array.of(...words(reply.length), ...reply));
    }
  };
}

function answer(query: Uint8Array, services: readonly Service[]): number[] {
  const labels: string[] = [];
  let end = HEADER_BYTES;
  for (let length; (length = query[end++]); end += length) {
    labels.push(new TextDecoder().decode(query.subarray(end, end + length)));
  }
  const type = new DataView(query.buffer).getUint16(end);
  const service = services.find(({ hostname }) => hostname === labels.join(".").toLowerCase());
  const record = service && type === TYPE_A
    ? [...words(POINTER_TO_QUESTION, TYPE_A, CLASS_IN, 0, TTL_SECONDS, 4), ...service.address.split(".").map(Number)]
    : [];
  const flagsAndCounts = words(ANSWER_FLAGS | (service ? 0 : NO_SUCH_NAME), 1, record.length > 0 ? 1 : 0, 0, 0);
  return [...query.subarray(0, 2), ...flagsAndCounts, ...query.subarray(HEADER_BYTES, end + 4), ...record];
}

function words(...values: number[]): number[] {
  return values.flatMap((value) => [value >> 8, value & 0xff]);
}

async function readExactly(connection: Deno.Conn, length: number): Promise<Uint8Array> {
  const bytes = new Uint8Array(length);
  for (let filled = 0; filled < length;) {
    const count = await connection.read(bytes.subarray(filled));
    if (count === null) throw new Error("The client has closed the connection");
    filled += count;
  }
  return bytes;
}
