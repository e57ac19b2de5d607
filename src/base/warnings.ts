/** Reports a problem that does not stop the work. */
export type Warn = (message: string) => void;

/** Collects warnings, each once. A listener also gets those from before it subscribed. */
export class Warnings {
  readonly #messages = new Set<string>();
  readonly #listeners = new Set<(message: string) => void>();

  get all(): string[] {
    return [...this.#messages];
  }

  readonly add = (message: string): void => {
    if (this.#messages.has(message)) return;
    this.#messages.add(message);
    for (const listener of this.#listeners) listener(message);
  };

  /** Subscribing the same listener again does nothing. */
  subscribe(listener: (message: string) => void): void {
    if (this.#listeners.has(listener)) return;
    this.#listeners.add(listener);
    for (const message of this.all) listener(message);
  }
}
