import type { AttemptFailure } from "./failure.ts";

const FIRST_DELAY_MS = 1500;
const MAX_BACKOFF_MS = 30_000;
const MAX_RETRY_AFTER_MS = 120_000;

/** How long to wait after this many attempts, or undefined if another is not worth making. */
export function retryDelayMs({ kind, complaint }: AttemptFailure, attempts: number): number | undefined {
  // These take long, or come back, and waiting cures neither.
  if (kind === "stalled" || kind === "garbled") return attempts === 1 ? 0 : undefined;
  if (!(complaint?.shouldRetry ?? (kind === "busy" || kind === "broken"))) return undefined;
  if (complaint?.retryAfterMs !== undefined) return Math.min(complaint.retryAfterMs, MAX_RETRY_AFTER_MS);
  // The jitter keeps a fleet of runners from coming back all at once.
  return Math.round(Math.min(FIRST_DELAY_MS * 2 ** (attempts - 1), MAX_BACKOFF_MS) * (1 + Math.random() * 0.3));
}

/** Waits, unless the signal ends that first with its reason. */
export async function pause(delayMs: number, signal: AbortSignal): Promise<void> {
  const { setTimeout } = await import("node:timers/promises");
  await setTimeout(delayMs, undefined, { signal }).catch(() => signal.throwIfAborted());
}
