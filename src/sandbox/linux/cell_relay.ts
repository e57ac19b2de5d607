// The code that runs in a cell's own process, beside its Worker. Under `deno run` these functions are passed to
// `deno eval` as source text, so they may refer to nothing outside themselves.

/** The argument that makes the compiled program the process of a cell. */
export const CELL_ARGUMENT = "--serve-cell";

type Streams = { readable: ReadableStream<Uint8Array>; writable: WritableStream<Uint8Array> };

/** Carries what `postMessage` can over a pair of streams. Each message is its length, and then V8's serialization. */
export function exchangeMessages({ readable, writable }: Streams, receive: (message: unknown) => void) {
  const { Serializer, Deserializer } = globalThis.process.getBuiltinModule("node:v8");
  const writer = writable.getWriter();
  const reader = readable.getReader();
  let unread: Uint8Array = new Uint8Array();

  async function read(length: number): Promise<Uint8Array | undefined> {
    const bytes = new Uint8Array(length);
    for (let filled = 0; filled < length;) {
      if (unread.length === 0) {
        const { value } = await reader.read();
        if (!value) return undefined;
        unread = value;
      }
      const piece = unread.subarray(0, length - filled);
      bytes.set(piece, filled);
      filled += piece.length;
      unread = unread.subarray(piece.length);
    }
    return bytes;
  }

  async function receiveAll(): Promise<void> {
    for (;;) {
      const header = await read(4);
      const body = header && await read(new DataView(header.buffer).getUint32(0));
      if (!body) return;
      const deserializer = new Deserializer(body);
      deserializer.readHeader();
      receive(deserializer.readValue());
    }
  }

  function send(message: unknown): void {
    const serializer = new Serializer();
    serializer.writeHeader();
    serializer.writeValue(message);
    const body = serializer.releaseBuffer();
    const frame = new Uint8Array(4 + body.length);
    new DataView(frame.buffer).setUint32(0, body.length);
    frame.set(body, 4);
    // If the other side has gone, `ended` tells.
    writer.write(frame).catch(() => {});
  }

  return { send, ended: receiveAll() };
}

/** Starts the Worker, and passes messages between it and our standard streams until stdin is closed. */
export async function relayCell(
  url: string,
  permissions: Deno.PermissionOptions,
  exchange: typeof exchangeMessages,
): Promise<never> {
  const worker = new Worker(url, { type: "module", deno: { permissions } });
  const streams = { readable: Deno.stdin.readable, writable: Deno.stdout.writable };
  const { send, ended } = exchange(streams, (message) => worker.postMessage(message));
  worker.onmessage = ({ data }) => send(data);
  await ended;
  Deno.exit(0);
}
