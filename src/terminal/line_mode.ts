import process from "node:process";
import type { RemoteUpdate } from "../acp/client/remote_agent.ts";
import { invalidInput } from "../core/errors.ts";
import type { RunEvent } from "../core/events.ts";
import type { FileChange } from "../core/tool.ts";
import { MAX_DOCUMENT_BYTES } from "../os/files.ts";
import { changeHeading, diffLines } from "../views/diff.ts";
import { table } from "../views/format.ts";
import { logSafe } from "../views/log_safe.ts";
import type { Streams } from "../views/output.ts";
import { Progress } from "../views/progress.ts";
import type { Choice, FrontEnd, Input, Rows, Tone } from "./view.ts";

/** A line that comes sooner was already waiting, as the later lines of a paste are. */
const MIN_TYPING_MS = 200;

/**
 * For pipes and dumb terminals: each line is a message or a command, answers go to stdout and the rest to stderr.
 * It asks nothing, since the next line was written before anybody saw the question.
 */
export class LineMode implements FrontEnd {
  readonly canAsk = false;
  readonly #streams: Streams;
  readonly #progress: Progress;
  readonly #lines: AsyncIterator<string>;
  readonly #isTerminal = Deno.stdin.isTerminal();
  #remoteText = "";

  constructor(streams: Streams) {
    this.#streams = streams;
    this.#progress = new Progress(streams.stderr, false);
    // The runtime can make a terminal non-blocking, and then only Node's stream waits for input.
    this.#lines = readLines(this.#isTerminal ? ReadableStream.from(process.stdin) : Deno.stdin.readable);
  }

  open(): void {
    this.print("agentao: no terminal, so each line is one message or command. For one task, use -p.", "warning");
  }

  async nextInput(): Promise<Input | undefined> {
    if (this.#remoteText) this.print(this.#remoteText);
    this.#remoteText = "";
    await this.#streams.stdout.flush();
    while (!this.#streams.stdout.failure) {
      const askedAt = performance.now();
      const { done, value } = await this.#lines.next();
      if (done) break;
      const isTyped = this.#isTerminal && performance.now() - askedAt >= MIN_TYPING_MS;
      if (value.trim()) return { text: value.trim(), isTyped, signal: new AbortController().signal };
    }
  }

  close(): void {
    this.#progress[Symbol.dispose]();
  }

  print(text: string, tone: Tone = "plain"): void {
    const { stdout, stderr } = this.#streams;
    (tone === "warning" || tone === "error" ? stderr : stdout).line(logSafe(text));
  }

  printTable(rows: Rows): void {
    this.print(table(rows));
  }

  printMarkdown(text: string): void {
    this.print(text);
  }

  printChanges(changes: readonly FileChange[]): void {
    for (const change of changes) this.print([changeHeading(change), ...diffLines(change)].join("\n"));
  }

  /** Line output cannot be redrawn, so there is no live table. */
  showLive(): undefined {}

  showEvent(event: RunEvent): void {
    this.#progress.show(event);
    if (event.type === "warning") this.print(`warning: ${event.message}`, "warning");
    if (event.type !== "turn_completed" || event.agent !== undefined) return;
    if (event.error) this.print(event.error.message, "error");
    else this.print(event.final_text ?? "");
  }

  /** A resumed session's history is not printed again. */
  showHistory(): void {}

  showRemote(name: string, { kind, text }: RemoteUpdate): void {
    if (kind === "text") this.#remoteText += text;
    if (kind === "tool") this.#progress.line(`[${name}] ${text}`);
  }

  toggleMarkdown(): boolean {
    return false;
  }

  choose({ title, subject }: Choice): Promise<undefined> {
    if (typeof subject === "string") this.print(subject);
    return this.ask(title);
  }

  ask(title: string): Promise<undefined> {
    this.print(`Not answered, as that needs a terminal: ${title}`, "warning");
    return Promise.resolve(undefined);
  }
}

/** Reads lines on demand. `node:readline` has no limit on a line's length, and applies no backpressure. */
async function* readLines(input: ReadableStream<Uint8Array<ArrayBuffer>>): AsyncGenerator<string> {
  let line = "";
  for await (const text of input.pipeThrough(new TextDecoderStream()).values({ preventCancel: true })) {
    const [rest, ...starts] = text.split(/[\r\n]/);
    if ((line += rest).length > MAX_DOCUMENT_BYTES) {
      throw invalidInput(`A line of stdin has more than the limit of ${MAX_DOCUMENT_BYTES} characters`);
    }
    for (const start of starts) {
      yield line;
      line = start;
    }
  }
  yield line;
}
