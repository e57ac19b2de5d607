import { escapeLineBreaks } from "../base/json.ts";
import * as acp from "../libs/acp.ts";

/** The protocol's messages over two streams, one a line, with nothing in a line that any reader would break it at. */
export function messageLines(
  ...[output, ...rest]: Parameters<typeof acp.ndJsonStream>
): ReturnType<typeof acp.ndJsonStream> {
  const escaping = new WritableStream<Uint8Array>({
    async write(line) {
      const writer = output.getWriter();
      await writer.write(new TextEncoder().encode(escapeLineBreaks(new TextDecoder().decode(line)))).finally(() =>
        writer.releaseLock()
      );
    },
  });
  return acp.ndJsonStream(escaping, ...rest);
}
