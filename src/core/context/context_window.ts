import { invalidInput } from "../errors.ts";

const DEFAULT_CONTEXT_TOKENS = 200_000;

/** What is known of a model's window: its size, and how the server's count of tokens compares with our estimate. */
export class ContextWindow {
  readonly #configuredTokens: number;
  #tokens: number;
  #scale = 1;

  constructor(tokens: number = DEFAULT_CONTEXT_TOKENS) {
    if (!(tokens >= 1)) throw invalidInput(`The context size must be a positive number of tokens, not ${tokens}`);
    this.#configuredTokens = this.#tokens = tokens;
  }

  /** A window of the configured size, since what one model's server reported does not hold for another. */
  forAnotherModel(): ContextWindow {
    return new ContextWindow(this.#configuredTokens);
  }

  get tokens(): number {
    return this.#tokens;
  }

  /** The longest tool result: a tenth of the window, at four characters a token, within fixed bounds. */
  get maxResultChars(): number {
    return Math.round(Math.min(40_000, Math.max(2_000, this.#tokens * 0.4)));
  }

  /** The size of the window in the units of our estimates. */
  get capacity(): number {
    return this.#tokens / this.#scale;
  }

  /** A count below our estimate is ignored, since servers that drop input report only what they kept. */
  learnFromUsage(estimatedTokens: number, reportedTokens: number): void {
    this.#scale = Math.max(1, reportedTokens / estimatedTokens);
  }

  /** Whatever the server states, a request of this estimated size is now known not to fit. */
  learnFromOverflow(estimatedTokens: number, statedTokens: number | undefined): void {
    if (statedTokens === undefined) {
      this.#tokens = Math.min(this.#tokens, Math.floor(estimatedTokens * this.#scale));
      return;
    }
    this.#tokens = Math.min(this.#tokens, statedTokens);
    this.#scale = Math.max(this.#scale, this.#tokens / estimatedTokens);
  }
}
