/**
 * A semaphore that serves its waiters in order. The function waits for a slot, or rejects with the signal's reason.
 * Disposing of a slot frees it.
 */
export function createSlots(count: number): (signal: AbortSignal) => Promise<Disposable> {
  let free = count;
  const waiting = new Set<() => void>();
  const slot = {
    [Symbol.dispose]() {
      const [next] = waiting;
      if (next) next();
      else free++;
    },
  };
  return (signal) =>
    new Promise((resolve, reject) => {
      signal.throwIfAborted();
      if (free > 0) {
        free--;
        return resolve(slot);
      }
      const wake = () => {
        waiting.delete(wake);
        signal.removeEventListener("abort", wake);
        if (signal.aborted) reject(signal.reason);
        else resolve(slot);
      };
      waiting.add(wake);
      signal.addEventListener("abort", wake);
    });
}
