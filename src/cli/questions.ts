import process from "node:process";
import { createInterface, type Interface } from "node:readline";
import { Writable } from "node:stream";
import { AgentaoError, invalidInput } from "../core/errors.ts";
import type { Output } from "../views/output.ts";

type Question = {
  /** What a blank answer means. */
  fallback?: string;
  /** Not shown while it is typed. */
  secret?: boolean;
  /** True, or what is wrong with the answer. */
  accept?(answer: string): true | string;
};

/** Asks at a terminal, or takes the answers from a pipe. */
export class Questions implements Disposable {
  readonly #stdout: Output;
  readonly isTerminal = Deno.stdin.isTerminal();
  readonly #reader: Interface;
  readonly #lines: AsyncIterator<string>;
  #nextLine?: Promise<IteratorResult<string>>;
  #echoes = false;
  #interrupted = false;

  constructor(stdout: Output) {
    this.#stdout = stdout;
    const output = new Writable({
      write: (chunk, _encoding, done) => {
        if (this.#echoes) stdout.write(String(chunk));
        done();
      },
    });
    this.#reader = createInterface({ input: process.stdin, output, terminal: this.isTerminal, historySize: 0 });
    this.#reader.on("SIGINT", () => {
      this.#interrupted = true;
      this.#reader.close();
    });
    this.#lines = this.#reader[Symbol.asyncIterator]();
  }

  /** Whether stdin is no terminal and ends without any answer. It waits for the first line of a pipe. */
  async isUnattended(): Promise<boolean> {
    if (this.isTerminal) return false;
    this.#nextLine ??= this.#lines.next();
    return (await this.#nextLine).done === true;
  }

  /** At a terminal a wrong answer is asked for again. In a pipe it is an error, as the next line answers something else. */
  async ask(label: string, { fallback = "", secret = false, accept }: Question = {}): Promise<string> {
    while (true) {
      const answer = await this.#read(`${label}${fallback && ` [${fallback}]`}: `, secret) || fallback;
      const verdict = accept?.(answer) ?? true;
      if (verdict === true) return answer;
      if (!this.isTerminal) throw invalidInput(`${label}: ${verdict} Nothing was saved.`);
      this.#stdout.line(verdict);
    }
  }

  async #read(prompt: string, secret: boolean): Promise<string> {
    this.#stdout.write(prompt);
    this.#reader.setPrompt(prompt);
    this.#echoes = this.isTerminal && !secret;
    const { done, value } = await (this.#nextLine ?? this.#lines.next());
    this.#nextLine = undefined;
    if (!this.#echoes || done) this.#stdout.line();
    this.#echoes = false;
    if (this.#interrupted) throw new AgentaoError({ type: "interrupted", message: "Interrupted. Nothing was saved." });
    if (done) throw invalidInput("The input ended before the last question. Nothing was saved.");
    return value.trim();
  }

  [Symbol.dispose](): void {
    this.#reader.close();
  }
}
