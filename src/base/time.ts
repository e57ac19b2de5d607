// Waiting, time limits and cancellation.

/** A value, now or later. */
export type Awaitable<T> = T | Promise<T>;

/** `setTimeout` fires at once when given more than this. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Stops waiting when the signal aborts, for work that may ignore it, such as a host's callback. */
export async function abortable<T>(work: Awaitable<T>, signal: AbortSignal): Promise<T> {
  const aborted = Promise.withResolvers<never>();
  const abort = () => aborted.reject(signal.reason);
  if (signal.aborted) abort();
  signal.addEventListener("abort", abort);
  try {
    return await Promise.race([work, aborted.promise]);
  } finally {
    signal.removeEventListener("abort", abort);
  }
}

/** Waits for a time. If the signal aborts first, it rejects with the signal's reason and leaves no timer behind. */
export async function delay(milliseconds: number, signal?: AbortSignal): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const timer = setTimeout(resolve, milliseconds);
  try {
    await (signal ? abortable(promise, signal) : promise);
  } finally {
    clearTimeout(timer);
  }
}

/** Whether the promise settled in time. It leaves no timer behind. */
export async function settlesWithin(promise: Promise<unknown>, milliseconds: number): Promise<boolean> {
  const { promise: late, resolve } = Promise.withResolvers<boolean>();
  const timer = setTimeout(resolve, milliseconds, false);
  try {
    return await Promise.race([promise.then(() => true, () => true), late]);
  } finally {
    clearTimeout(timer);
  }
}

/**
 * A controller that also aborts with `outer`, until it is disposed of. `AbortSignal.any` would leave an entry on `outer`
 * for good, which adds up on a signal that lasts for thousands of calls.
 */
export function linkedController(outer: AbortSignal): AbortController & Disposable {
  const controller = new AbortController();
  const forward = () => controller.abort(outer.reason);
  if (outer.aborted) forward();
  outer.addEventListener("abort", forward);
  return Object.assign(controller, { [Symbol.dispose]: () => outer.removeEventListener("abort", forward) });
}

/** Runs work under a time limit. It rejects with `message` when the time is up, or with the reason of `signal`. */
export async function within<T>(
  limit: { ms: number; message: string; signal: AbortSignal },
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new Error(limit.message)), limit.ms);
  const signal = AbortSignal.any([limit.signal, deadline.signal]);
  try {
    signal.throwIfAborted();
    // Some steps, such as a name lookup, take no signal.
    return await abortable(work(signal), signal);
  } finally {
    clearTimeout(timer);
  }
}

/** A signal that aborts some time after this one has, and for the same reason. */
export function abortsAfter(signal: AbortSignal, milliseconds: number): { signal: AbortSignal } & Disposable {
  const controller = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const start = () => timer = setTimeout(() => controller.abort(signal.reason), milliseconds);
  if (signal.aborted) start();
  else signal.addEventListener("abort", start);
  return {
    signal: controller.signal,
    [Symbol.dispose]() {
      clearTimeout(timer);
      signal.removeEventListener("abort", start);
    },
  };
}
