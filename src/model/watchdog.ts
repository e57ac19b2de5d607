import { linkedController, LONGEST_TIMER_MS } from "../base/time.ts";
import type { ModelSettings } from "../core/ports/model.ts";
import { AttemptFailure } from "./failure.ts";

const FIRST_TOKEN_TIMEOUT_MS = 15 * 60_000;
const IDLE_TIMEOUT_MS = 5 * 60_000;

export type Watchdog = ReturnType<typeof startWatchdog>;

/**
 * Aborts an attempt that makes no progress. Keep-alive comments and empty chunks are not progress: a gateway sends them
 * even when its model is dead.
 */
export function startWatchdog(settings: ModelSettings, outer: AbortSignal) {
  const { firstTokenTimeoutMs = FIRST_TOKEN_TIMEOUT_MS, idleTimeoutMs = IDLE_TIMEOUT_MS } = settings;
  const controller = linkedController(outer);
  let timer: ReturnType<typeof setTimeout> | undefined;
  let limitMs = firstTokenTimeoutMs;
  let since = performance.now();
  let started = false;

  // Progress only updates `since`, which is cheaper than a new timer for each chunk. The timer checks it on firing.
  function check(): void {
    clearTimeout(timer);
    const leftMs = since + limitMs - performance.now();
    if (leftMs > 0) return void (timer = setTimeout(check, Math.min(leftMs, LONGEST_TIMER_MS)));
    const message = started
      ? `The model fell silent for ${limitMs / 1000} s in the middle of its reply; LLM_IDLE_TIMEOUT sets this limit`
      : `The model sent no token within ${limitMs / 1000} s; LLM_FIRST_TOKEN_TIMEOUT sets this limit`;
    controller.abort(new AttemptFailure("stalled", message));
  }

  function allow(allowedMs: number): void {
    const shortened = allowedMs < limitMs;
    [since, limitMs, started] = [performance.now(), allowedMs, true];
    if (shortened) check();
  }

  check();
  return {
    signal: controller.signal,
    /** Tokens have arrived. If the next ones may be held back, they get as long as the first did. */
    progressed(mayBeSilent = false) {
      const waitsAsForFirst = mayBeSilent && firstTokenTimeoutMs > idleTimeoutMs;
      allow(waitsAsForFirst ? firstTokenTimeoutMs : idleTimeoutMs);
      started = !waitsAsForFirst;
    },
    /** Shortens the time limit, for a reply that is already complete. */
    shortenTo: (withinMs: number) => withinMs < limitMs ? allow(withinMs) : undefined,
    stop() {
      clearTimeout(timer);
      controller[Symbol.dispose]();
    },
  };
}
