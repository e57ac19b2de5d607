// Asks the kernel which TCP sockets are listening in our network namespace, whoever owns them.
import { AT_FDCWD, type Kernel, O_CLOEXEC } from "../../os/system_calls.ts";
import { AF_INET, AF_INET6, AF_NETLINK, ENOENT, IPPROTO_TCP, SOCK_DGRAM } from "../linux/constants.ts";
import { type Endpoint, spellAddress } from "./addresses.ts";
import { fromBytes } from "./byte_strings.ts";
import { orFail } from "./listener.ts";

export type TcpListener = Endpoint & { inode: number };

const NETLINK_SOCK_DIAG = 4, SOCK_DIAG_BY_FAMILY = 20, REQUEST_DUMP = 0x301, NLMSG_DONE = 3, TCP_LISTEN = 10;
const TABLES = { [AF_INET]: "/proc/net/tcp", [AF_INET6]: "/proc/net/tcp6" };
type Family = keyof typeof TABLES;

const request = new DataView(new ArrayBuffer(72));
const reply = new Uint8Array(32_768);
const replyView = new DataView(reply.buffer);

/** Lists those on the port, or with port 0 all of them. It fails the command's call if it cannot tell. */
export function findTcpListeners(kernel: Kernel, port: number): TcpListener[] {
  return ([AF_INET, AF_INET6] as const)
    .flatMap((family) => askSockDiag(kernel, family, port) ?? readProcTable(kernel, family))
    .filter((listener) => port === 0 || listener.port === port);
}

/** Undefined on a kernel without `sock_diag`, which is often a module. */
export function askSockDiag(kernel: Kernel, family: Family, port: number): TcpListener[] | undefined {
  // A socket for each question, so that the rest of an earlier answer is never taken for this one.
  const socket = kernel.call("socket", AF_NETLINK, SOCK_DGRAM | O_CLOEXEC, NETLINK_SOCK_DIAG);
  if (socket < 0) return undefined;
  try {
    request.setUint32(0, request.byteLength, true);
    request.setUint32(4, SOCK_DIAG_BY_FAMILY | REQUEST_DUMP << 16, true);
    request.setUint16(16, family | IPPROTO_TCP << 8, true);
    request.setUint32(20, 1 << TCP_LISTEN, true);
    request.setUint16(24, port);
    if (kernel.call("write", socket, request, request.byteLength) < 0) return undefined;
    const found: TcpListener[] = [];
    for (let length; (length = kernel.call("read", socket, reply, reply.length)) > 0;) {
      for (let at = 0; at < length; at += replyView.getUint32(at, true) + 3 & ~3) {
        const type = replyView.getUint16(at + 4, true);
        if (type === NLMSG_DONE && replyView.getInt32(at + 16, true) === 0) return found;
        if (type !== SOCK_DIAG_BY_FAMILY) return undefined;
        const address = spellAddress(reply.subarray(at + 24, at + (family === AF_INET ? 28 : 40)));
        found.push({ address, port: replyView.getUint16(at + 20), inode: replyView.getUint32(at + 84, true) });
      }
    }
  } finally {
    kernel.call("close", socket);
  }
}

/** Listeners come first in the table, so reading ends at the first other socket. The rest can take 100 ms. */
export function readProcTable(kernel: Kernel, family: Family): TcpListener[] {
  const path = TABLES[family];
  const table = kernel.attempt("openat", AT_FDCWD, path, O_CLOEXEC);
  if (table === -ENOENT && family === AF_INET6) return [];
  orFail(table);
  try {
    const found: TcpListener[] = [];
    for (let rest = "", length; (length = orFail(kernel.attempt("read", table, reply, 1024))) > 0;) {
      const lines = (rest + fromBytes(reply.subarray(0, length))).split("\n");
      rest = lines.pop() ?? "";
      for (const fields of lines.map((line) => line.trim().split(/\s+/)).filter(([first]) => first !== "sl")) {
        if (parseInt(fields[3] ?? "", 16) !== TCP_LISTEN) return found;
        const [hex = "", port = ""] = fields[1]?.split(":") ?? [];
        const words = Uint32Array.from(hex.match(/.{8}/g) ?? [], (word) => parseInt(word, 16));
        const address = spellAddress(new Uint8Array(words.buffer));
        found.push({ address, port: parseInt(port, 16), inode: Number(fields[9]) });
      }
    }
    return found;
  } finally {
    kernel.call("close", table);
  }
}
