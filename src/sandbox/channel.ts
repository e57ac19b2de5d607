// Remote procedure calls in both directions between the host and the cell, over the Worker's messages.

type Methods = Record<string, (...args: never[]) => unknown>;

type Failure = { name: string; message: string; code?: unknown };

type Message =
  | { method: string; args: never[]; id?: number }
  | { id: number; value?: unknown; failure?: Failure };

type Port = {
  postMessage(message: Message, transfer: Transferable[]): void;
  onmessage: ((event: MessageEvent) => unknown) | null;
};

const STALL_CHECK_INTERVAL_MS = 500;

export class Channel<Remote extends Methods> {
  readonly #port: Port;
  readonly #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  readonly #onStall?: () => void;
  #stallTimer?: ReturnType<typeof setInterval>;
  #nextId = 0;
  #closedBy?: Error;

  /** `methods` returns what the other side may call at the moment. `onStall` is called regularly while calls wait. */
  constructor(port: Port, methods: () => Methods, onStall?: () => void) {
    this.#port = port;
    this.#onStall = onStall;
    port.onmessage = async ({ data }: MessageEvent<Message>) => {
      if (!("method" in data)) {
        const call = this.#waiting.get(data.id);
        this.#waiting.delete(data.id);
        if (!this.isBusy) this.#stopStallTimer();
        return data.failure ? call?.reject(rebuildError(data.failure)) : call?.resolve(data.value);
      }
      const { id, method, args } = data;
      try {
        const value = await methods()[method]?.(...args);
        if (id !== undefined) {
          this.#post({ id, value }, value instanceof Uint8Array ? [value.buffer as ArrayBuffer] : []);
        }
      } catch (thrown) {
        const { name, message, code }: Failure = thrown instanceof Error ? thrown : new Error(String(thrown));
        if (id !== undefined) this.#post({ id, failure: { name, message, code } });
      }
    };
  }

  /** Whether a call is waiting for its answer. */
  get isBusy(): boolean {
    return this.#waiting.size > 0;
  }

  /** An `ArrayBuffer` among the arguments, and bytes that a method returns, are transferred, not copied. */
  call<Name extends keyof Remote & string>(
    method: Name,
    ...args: Parameters<Remote[Name]>
  ): Promise<Awaited<ReturnType<Remote[Name]>>> {
    if (this.#closedBy) return Promise.reject(this.#closedBy);
    const id = this.#nextId++;
    this.#post({ id, method, args }, (args as unknown[]).filter((argument) => argument instanceof ArrayBuffer));
    const call = Promise.withResolvers<unknown>();
    this.#waiting.set(id, call);
    if (this.#onStall) this.#stallTimer ??= setInterval(this.#onStall, STALL_CHECK_INTERVAL_MS);
    return call.promise as Promise<Awaited<ReturnType<Remote[Name]>>>;
  }

  /** Calls a method without waiting for its result or its failure. */
  notify<Name extends keyof Remote & string>(method: Name, ...args: Parameters<Remote[Name]>): void {
    this.#post({ method, args });
  }

  /** Fails the calls that are waiting, and all later ones. */
  close(reason: Error): void {
    this.#closedBy ??= reason;
    for (const call of this.#waiting.values()) call.reject(reason);
    this.#waiting.clear();
    this.#stopStallTimer();
  }

  #stopStallTimer(): void {
    clearInterval(this.#stallTimer);
    this.#stallTimer = undefined;
  }

  #post(message: Message, transfer: Transferable[] = []): void {
    if (!this.#closedBy) this.#port.postMessage(message, transfer);
  }
}

function rebuildError({ name, message, code }: Failure): Error {
  const ErrorClass = Object.hasOwn(Deno.errors, name) ? Deno.errors[name as keyof typeof Deno.errors] : Error;
  return Object.assign(new ErrorClass(message), code !== undefined && { code });
}
