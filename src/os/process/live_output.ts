const CHARS_PER_SECOND = 256 * 1024;

/**
 * Passes a stream on for display, up to a limit for each second, so that a flood cannot swamp the viewer. It passes
 * only whole lines, because a secret split by dropped output, or by the other stream, could no longer be masked.
 */
export class LiveOutput {
  readonly #show: (text: string) => void;
  readonly #decoder = new TextDecoder();
  #second = 0;
  #shownChars = 0;
  /** The line that has yet to end. Undefined once a part of it has been dropped. */
  #openLine: string | undefined = "";

  constructor(show: (text: string) => void) {
    this.#show = show;
  }

  add(chunk: Uint8Array): void {
    const now = Math.floor(performance.now() / 1000);
    if (now !== this.#second) [this.#second, this.#shownChars] = [now, 0];
    if (this.#shownChars >= CHARS_PER_SECOND) return void (this.#openLine = undefined);

    let text = this.#decoder.decode(chunk, { stream: true });
    this.#shownChars += text.length;
    const end = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
    if (end > 0) {
      const lines = text.slice(0, end);
      const whole = this.#openLine === undefined ? lines.slice(lines.search(/[\r\n]/)) : this.#openLine + lines;
      this.#show(whole);
      [this.#openLine, text] = ["", text.slice(end)];
    }
    if (this.#openLine !== undefined) {
      this.#openLine = this.#openLine.length < CHARS_PER_SECOND ? this.#openLine + text : undefined;
    }
  }

  end(): void {
    if (this.#openLine) this.#show(this.#openLine);
    this.#openLine = undefined;
  }
}
