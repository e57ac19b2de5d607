import { jsonLine } from "../../base/json.ts";
import { absolutePath } from "../../base/paths.ts";
import { oneLine } from "../../base/text.ts";
import { settlesWithin } from "../../base/time.ts";
import { messageOf } from "../../core/errors.ts";
import type { ExtensionContext } from "../../core/extension.ts";
import { type JSONRPCMessage, ReadBuffer, type Transport } from "../../libs/mcp_client.ts";
import { type RunningProcess, startProcess } from "../../os/process/process.ts";
import type { McpServerConfig } from "./config.ts";
import { markInexactNumbers } from "./exact_numbers.ts";
import { MAX_MESSAGE_BYTES, type McpLink } from "./link.ts";

const STDERR_SHOWN_CHARS = 600;
/** More is kept than shown, so that a secret is whole when it is masked. */
const STDERR_KEPT_CHARS = 16_000;
const STOP_GRACE_MS = 500;
/** How long to wait for the remaining output of a process that has exited. Its children may hold them open. */
const DRAIN_MS = 200;

/** A server as a child process, in its own process group, with one JSON message on each line. */
export function stdioLink(config: McpServerConfig, context: ExtensionContext): McpLink {
  const child = launch(config, context);
  const writer = child.stdin.getWriter();
  const stopReading = new AbortController();
  let stderr = "";
  let ending: string | undefined;
  let stopping: Promise<void> | undefined;
  let watching: Promise<void> | undefined;

  const stop = (graceMs: number) => stopping ??= child.stop(graceMs).finally(() => stopReading.abort());
  const read = <T>(stream: ReadableStream<T>, write: (chunk: T) => void) =>
    stream.pipeTo(new WritableStream({ write }), { signal: stopReading.signal });

  async function watch(): Promise<void> {
    const buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
    const messages = read(child.stdout.pipeThrough(markInexactNumbers({ byLine: true })), (chunk) => {
      buffer.append(chunk as Parameters<ReadBuffer["append"]>[0]);
      for (let message; (message = nextMessage(buffer));) transport.onmessage?.(message);
    }).catch(() => {
      if (!stopping) ending = `it sent a message of more than ${MAX_MESSAGE_BYTES} bytes`;
    });
    const errors = read(child.stderr.pipeThrough(new TextDecoderStream()), (text) => {
      stderr = (stderr + text).slice(-STDERR_KEPT_CHARS);
    }).catch(() => {});

    await Promise.race([messages, child.exited]);
    await settlesWithin(Promise.all([messages, errors, child.exited]), DRAIN_MS);
    const endedByItself = !stopping;
    await stop(0);
    const { exitCode, signal } = await child.exited;
    if (endedByItself) ending ??= signal ? `it was ended by ${signal}` : `it exited with code ${exitCode}`;
    transport.onclose?.();
  }

  const transport: Transport = {
    start() {
      watching = watch();
      return Promise.resolve();
    },
    // A write fails only once the server has gone, and `watch` then fails the request with the real reason.
    send: (message) => writer.write(new TextEncoder().encode(`${jsonLine(message)}\n`)).catch(() => {}),
    close: () => stop(0),
  };

  return {
    transport,
    describeExit() {
      const output = oneLine(context.redactor.mask(stderr).slice(-STDERR_SHOWN_CHARS), STDERR_SHOWN_CHARS);
      const parts = [ending, output && `its error output ends: ${output}`].filter(Boolean);
      return parts.join("; ") || undefined;
    },
    async close(gracefully) {
      await stop(gracefully ? STOP_GRACE_MS : 0);
      await watching;
    },
  };
}

/** Servers log to stdout by mistake, so a line that is not a message is passed over. */
function nextMessage(buffer: ReadBuffer): JSONRPCMessage | null {
  while (true) {
    try {
      return buffer.readMessage();
    } catch {
      continue;
    }
  }
}

function launch(
  { command = "", args = [], env = {}, cwd = "." }: McpServerConfig,
  context: ExtensionContext,
): RunningProcess {
  const folder = absolutePath(cwd, context);
  const isPath = /[\\/]/.test(command);
  const program = isPath ? absolutePath(command, { ...context, workingDirectory: folder }) : command;
  const own = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, String(value)]));
  try {
    return startProcess({
      argv: [program, ...args.map(String)],
      cwd: folder,
      env: { ...context.childEnvironment, ...own },
    });
  } catch (cause) {
    const hint = /\s/.test(command) ? '; "command" is the program alone, and its arguments go in "args"' : "";
    throw new Error(`${messageOf(cause)}${hint}`, { cause });
  }
}
