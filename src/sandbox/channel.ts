// Calls in both directions between the host and the cell.

type Methods = Record<string, (...args: never[]) => unknown>;

type Failure = { name: string; message: string; code?: unknown };

type Message =
  | { method: string; args: never[]; id?: number }
  | { id: number; value?: unknown; failure?: Failure };

type Port = {
  postMessage(message: Message, transfer: Transferable[]): void;
  onmessage: ((event: MessageEvent) => unknown) | null;
};

export class Channel<Remote extends Methods> {
  readonly #port: Port;
  readonly #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  #nextId = 0;
  #closedBy?: Error;

  /** `methods` gives what the other side may call at the moment. */
  constructor(port: Port, methods: () => Methods) {
    this.#port = port;
    port.onmessage = async ({ data }: MessageEvent<Message>) => {
      if (!("method" in data)) {
        const call = this.#waiting.get(data.id);
        this.#waiting.delete(data.id);
        return data.failure ? call?.reject(rebuildError(data.failure)) : call?.resolve(data.value);
      }
      const { id, method, args } = data;
      try {
        const value = await methods()[method]?.(...args);
        if (id !== undefined) {
          this.#post({ id, value }, value instanceof Uint8Array ? [value.buffer as ArrayBuffer] : []);
        }
      } catch (thrown) {
        const error: Failure = thrown instanceof Error ? thrown : new Error(String(thrown));
        if (id !== undefined) {
          this.#post({ id, failure: { name: error.name, message: error.message, code: error.code } });
        }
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
    return call.promise as Promise<Awaited<ReturnType<Remote[Name]>>>;
  }

  /** A call whose outcome is of no interest. */
  notify<Name extends keyof Remote & string>(method: Name, ...args: Parameters<Remote[Name]>): void {
    this.#post({ method, args });
  }

  /** Fails the calls that are waiting, and all later ones. */
  close(reason: Error): void {
    this.#closedBy ??= reason;
    for (const call of this.#waiting.values()) call.reject(reason);
    this.#waiting.clear();
  }

  #post(message: Message, transfer: Transferable[] = []): void {
    if (!this.#closedBy) this.#port.postMessage(message, transfer);
  }
}

function rebuildError({ name, message, code }: Failure): Error {
  const ErrorClass = Object.hasOwn(Deno.errors, name) ? Deno.errors[name as keyof typeof Deno.errors] : Error;
  return Object.assign(new ErrorClass(message), code !== undefined && { code });
}
