import type { CallResult } from "./execute.ts";
import { type CheckedCall, isValid } from "./validate.ts";

const FATAL_REPEAT = 3;
/** A call that waits is expected to give the same result many times. */
const FATAL_WAIT = 30;
/** Bounds the memory of a long turn that only reads. A cycle of more calls than this ends at the iteration limit. */
const REMEMBERED_CALLS = 1000;
const LAST_WARNING =
  "[The same call gave the same result before, and one more ends the run. Do something else, or finish.]";

/** How many calls of an agent and its sub-agents may have changed something. */
export type ChangeCount = { count: number };

/** Notices a model that is stuck: a call made a third time, with the same result and nothing changed in between. */
export class RepetitionWatch {
  readonly #repeats = new Map<string, { count: number; result: number; limit: number }>();
  readonly #garbled = new Map<string, number>();
  #changesSeen: number;

  constructor(readonly changes: ChangeCount) {
    this.#changesSeen = changes.count;
  }

  /** Why this batch should not run, if it should not. */
  diagnose(batch: readonly CheckedCall[]): string | undefined {
    for (const checked of batch) {
      const { name } = checked.call;
      const count = !isValid(checked) && checked.garbled ? (this.#garbled.get(name) ?? 0) + 1 : 0;
      this.#garbled.set(name, count);
      if (count >= FATAL_REPEAT) return `The model sent ${count} unreadable calls in a row (${name})`;
    }
    this.#noticeOthersChanges();
    const counts = new Map<string, number>();
    for (const checked of batch) {
      const key = repeatKey(checked);
      const count = (counts.get(key) ?? this.#repeats.get(key)?.count ?? 0) + 1;
      if (count >= (this.#repeats.get(key)?.limit ?? FATAL_REPEAT)) {
        return `The model called ${checked.call.name} ${count} times with the same arguments and nothing changed`;
      }
      counts.set(key, count);
      // Calls after one that may change something do not count as repeats.
      if (isValid(checked) && !checked.tool.readOnly) return;
    }
  }

  /** Gives a warning for the model if one more such call would end the turn. */
  observe(
    checked: CheckedCall,
    { text, images = [], savedTo = "", mayHaveChanged, waited }: CallResult,
  ): string | undefined {
    const key = repeatKey(checked);
    // Each long result is saved under a new name.
    const result = fingerprint(text.replace(savedTo, "") + images.map(({ data }) => data).join());
    this.#noticeOthersChanges();
    const earlier = this.#repeats.get(key);
    if (mayHaveChanged) {
      this.#changesSeen = ++this.changes.count;
      this.#repeats.clear();
    }
    const count = earlier?.result === result ? earlier.count + 1 : 1;
    const limit = waited ? FATAL_WAIT : FATAL_REPEAT;
    // A map keeps the order of insertion, so its first key is then the call that was made longest ago.
    this.#repeats.delete(key);
    this.#repeats.set(key, { count, result, limit });
    if (this.#repeats.size > REMEMBERED_CALLS) this.#repeats.delete(this.#repeats.keys().next().value!);
    return count === limit - 1 ? LAST_WARNING : undefined;
  }

  /** Forgets the repeats once a sub-agent has changed something, since the same call may then give another result. */
  #noticeOthersChanges(): void {
    if (this.#changesSeen !== this.changes.count) this.#repeats.clear();
    this.#changesSeen = this.changes.count;
  }
}

function repeatKey({ call }: CheckedCall): string {
  return `${call.name} ${call.arguments}`;
}

/** A hash of a result, so that a long turn does not keep every result in memory. */
function fingerprint(text: string): number {
  let hash = text.length;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash, 31) + text.charCodeAt(index) | 0;
  return hash;
}
