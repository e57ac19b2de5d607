import { abortable } from "../base/time.ts";
import {
  ContextOverflowError,
  type ModelClient,
  type ModelReply,
  type ModelRequest,
  type ModelSettings,
} from "../core/ports/model.ts";
import type { Connection } from "./connection.ts";
import { modelError } from "./endpoint.ts";
import { AttemptFailure, type FailureKind, statedWindow } from "./failure.ts";
import { singleModel } from "./single_model.ts";

const MAX_ATTEMPTS = 5;
/** If there is a fallback model, waiting out an outage is not worth it. Nor is waiting for a server that is not on. */
const FEW_ATTEMPTS = 2;
/** Most rate limits are per minute, so by default the attempts go on until the waits add up to more than that. */
const RATE_LIMIT_PATIENCE_MS = 65_000;
/** How long a model that failed is tried last. Changing models at every step would waste the prompt cache. */
const COOLDOWN_MS = 5 * 60_000;
const FIRST_DELAY_MS = 1500;
const MAX_BACKOFF_MS = 30_000;
const MAX_RETRY_AFTER_MS = 120_000;
/** The requests that a rate limit held back start within this time, and not all at once. */
const RELEASE_SPREAD_MS = 1000;

const PASSING_KINDS: readonly FailureKind[] = ["busy", "limited", "broken", "offline"];
const FALLBACK_KINDS: readonly FailureKind[] = ["busy", "limited", "stalled", "gone"];

/** Waits between attempts. */
export type Wait = (delayMs: number, signal: AbortSignal) => Promise<void>;

/** What one request has spent on one model. */
type Effort = { attempts: number; waitedMs: number };

/**
 * The waits for rate limits that are under way in this process. A limit belongs to an account and a model, so the tasks
 * of a batch and their sub-agents all hold back while one of them waits.
 */
const rateLimitWaits = new Set<{ quota: string; over: Promise<void> }>();

/** Asks the configured model and then its fallbacks, retrying each as far as its kind of failure allows. */
export function withRetriesAndFallbacks(
  settings: ModelSettings,
  connection: Connection,
  wait: Wait,
): ModelClient["complete"] {
  const models = [...new Set([settings.model, ...settings.fallbackModels ?? []])].map((model) => {
    const modelSettings = { ...settings, model };
    const quota = JSON.stringify([settings.baseUrl, settings.apiKey, model]);
    return { settings: modelSettings, quota, attempt: singleModel(modelSettings, connection), skippedUntil: 0 };
  });

  return async (request: ModelRequest): Promise<ModelReply> => {
    const { signal, observer } = request;
    const isSkipped = (model: typeof models[number]) => model.skippedUntil > Date.now();
    const queue = models.toSorted((one, other) => Number(isSkipped(one)) - Number(isSkipped(other)));
    let effort: Effort = { attempts: 0, waitedMs: 0 };
    while (true) {
      const [model, next] = queue as [typeof models[number], ...typeof models];
      await holdBack(model.quota, wait, signal);
      effort.attempts++;
      try {
        const reply = await model.attempt(request);
        return model === models[0] ? reply : { ...reply, fallbackModel: model.settings.model };
      } catch (failure) {
        signal.throwIfAborted();
        if (!(failure instanceof AttemptFailure)) throw failure;
        const reason = connection.explain(failure, model.settings);
        if (failure.kind === "overflow") {
          throw new ContextOverflowError(reason, statedWindow(failure.serverError?.matchText ?? ""));
        }
        const fallback = FALLBACK_KINDS.includes(failure.kind) ? next : undefined;
        const allowed = allowedAttempts(failure, effort, settings);
        const exhausted = effort.attempts >= (fallback ? Math.min(allowed, FEW_ATTEMPTS) : allowed);
        const delayMs = exhausted ? undefined : retryDelayMs(failure, effort.attempts);
        if (delayMs !== undefined) {
          observer.retry({ reason, delayMs });
          effort.waitedMs += delayMs;
          const waiting = wait(delayMs, signal);
          await (failure.kind === "limited" ? shareWait(model.quota, waiting) : waiting);
        } else if (fallback) {
          model.skippedUntil = Date.now() + COOLDOWN_MS;
          queue.shift();
          effort = { attempts: 0, waitedMs: 0 };
          observer.retry({ reason, delayMs: 0 });
          observer.warn(`Falling back from "${model.settings.model}" to "${fallback.settings.model}". ${reason}`);
        } else {
          const gaveUp = `; gave up after ${effort.attempts} attempts (LLM_MAX_ATTEMPTS)`;
          throw modelError(exhausted && effort.attempts > 1 ? reason + gaveUp : reason);
        }
      }
    }
  };
}

function allowedAttempts({ kind, serverError }: AttemptFailure, effort: Effort, settings: ModelSettings): number {
  if (settings.maxAttempts !== undefined) return settings.maxAttempts;
  if (kind === "offline") return FEW_ATTEMPTS;
  const timeMayHelp = kind === "limited" && serverError?.retryAfterMs !== 0;
  return timeMayHelp && effort.waitedMs < RATE_LIMIT_PATIENCE_MS ? Infinity : MAX_ATTEMPTS;
}

/** How long to wait after this many attempts, or undefined if another is not worth making. */
function retryDelayMs({ kind, serverError }: AttemptFailure, attempts: number): number | undefined {
  // A stall takes long and a tool call written as text tends to recur, so each gets one retry, without a wait.
  if (kind === "stalled" || kind === "garbled") return attempts === 1 ? 0 : undefined;
  if (!(serverError?.shouldRetry ?? PASSING_KINDS.includes(kind))) return undefined;
  // The jitter keeps a fleet of runners from coming back all at once.
  const jitter = 1 + Math.random() * 0.3;
  const backoffMs = Math.round(Math.min(FIRST_DELAY_MS * 2 ** (attempts - 1), MAX_BACKOFF_MS) * jitter);
  if (serverError?.retryAfterMs === undefined) return backoffMs;
  const statedMs = Math.min(serverError.retryAfterMs, MAX_RETRY_AFTER_MS);
  // Short waits that have failed this often mean that other clients take the quota as soon as it is free.
  return kind === "limited" && attempts > MAX_ATTEMPTS ? Math.max(statedMs, backoffMs) : statedMs;
}

async function shareWait(quota: string, waiting: Promise<void>): Promise<void> {
  // If this request is cancelled, the others go on.
  const shared = { quota, over: waiting.catch(() => {}).then(() => void rateLimitWaits.delete(shared)) };
  rateLimitWaits.add(shared);
  await shared.over;
  await waiting;
}

async function holdBack(quota: string, wait: Wait, signal: AbortSignal): Promise<void> {
  while (true) {
    const others = [...rateLimitWaits].filter((shared) => shared.quota === quota);
    if (others.length === 0) return;
    await abortable(Promise.all(others.map(({ over }) => over)), signal);
    await wait(Math.round(Math.random() * RELEASE_SPREAD_MS), signal);
  }
}
