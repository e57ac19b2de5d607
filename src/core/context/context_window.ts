import { invalidInput } from "../errors.ts";
import type { ModelWindow } from "../ports/model.ts";

const DEFAULT_CONTEXT_TOKENS = 200_000;

/** What is known of a model's window: its size, and how the server's count of tokens compares with our estimate. */
export class ContextWindow {
  readonly #configuredTokens: number | undefined;
  #found: ModelWindow | undefined;
  /** What requests that did not fit have shown. */
  #provenLimit = Infinity;
  #scale = 1;

  constructor(tokens?: number) {
    if (tokens !== undefined && !(tokens >= 1)) {
      throw invalidInput(`The context size must be a positive number of tokens, not ${tokens}`);
    }
    this.#configuredTokens = tokens;
  }

  /** A window of the configured size, since what one model's server reported does not hold for another. */
  forAnotherModel(): ContextWindow {
    return new ContextWindow(this.#configuredTokens);
  }

  /** A sub-agent's window. With the same model, it starts from what is known of this one's size. */
  forChild(sameModel: boolean): ContextWindow {
    const child = this.forAnotherModel();
    if (sameModel) [child.#found, child.#provenLimit] = [this.#found, this.#provenLimit];
    return child;
  }

  /** A configured size outranks the table, but cannot exceed what the server has loaded. */
  get tokens(): number {
    const loaded = this.#found?.source === "server" ? this.#found.tokens : Infinity;
    return Math.min(this.#configuredTokens ?? this.#found?.tokens ?? DEFAULT_CONTEXT_TOKENS, loaded, this.#provenLimit);
  }

  /** The longest tool result: a tenth of the window, at four characters a token, within fixed bounds. */
  get maxResultChars(): number {
    return Math.round(Math.min(40_000, Math.max(2_000, this.tokens * 0.4)));
  }

  /** The size of the window in the units of our estimates. */
  get capacity(): number {
    return this.tokens / this.#scale;
  }

  learnFromModel(found: ModelWindow | undefined): void {
    this.#found = found;
  }

  /** A count below our estimate is ignored, since servers that drop input report only what they kept. */
  learnFromUsage(estimatedTokens: number, reportedTokens: number): void {
    this.#scale = Math.max(1, reportedTokens / estimatedTokens);
  }

  /** Whatever the server states, a request of this estimated size is now known not to fit. */
  learnFromOverflow(estimatedTokens: number, statedTokens: number | undefined): void {
    if (statedTokens === undefined) {
      this.#provenLimit = Math.min(this.tokens, Math.floor(estimatedTokens * this.#scale));
      return;
    }
    this.#provenLimit = Math.min(this.tokens, statedTokens);
    this.#scale = Math.max(this.#scale, this.tokens / estimatedTokens);
  }
}
