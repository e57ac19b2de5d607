import { Input, matchesKey, parseKey } from "../../libs/terminal_ui.ts";
import type { Choice } from "../view.ts";
import { type Block, inline, marked, paragraph, stacked } from "./blocks.ts";
import type { Theme } from "./theme.ts";

/** The state of the typing that a dialog has interrupted. */
type Typing = {
  /** A half-written message is in the editor. */
  hasDraft: boolean;
  /** The dialog has been up for a moment, and no key has come in that time. */
  hasPaused: boolean;
};

/** A question that is waiting for its answer. */
type Dialog = {
  block(typing: Typing): Block;
  /** `passed` leaves the key to the editor. `dropped` is a key that would have answered, but came too soon. */
  handleKey(data: string, typing: Typing): "used" | "dropped" | "passed";
};

/**
 * Keys that were meant for the editor must not answer. So nothing is selected at first, no key counts until the typing
 * has paused, and while there is a draft, digits go on into the draft.
 */
export function choiceDialog<Id extends string>(
  choice: Choice<Id>,
  theme: Theme,
  answer: (id: Id | undefined) => void,
): Dialog {
  const options = choice.options.map((option, index) => ({ key: index < 9 ? `${index + 1}` : " ", ...option }));
  let selected: number | undefined;

  function actionForKey(data: string, { hasDraft }: Typing): (() => void) | undefined {
    const last = options.length - 1;
    if (matchesKey(data, "down")) return () => selected = Math.min(last, (selected ?? -1) + 1);
    if (matchesKey(data, "up")) return () => selected = Math.max(0, (selected ?? options.length) - 1);
    const picked = matchesKey(data, "enter")
      ? options[selected ?? -1]
      : options.find(({ key }) => !hasDraft && key === parseKey(data));
    if (picked) return () => answer(picked.id);
    return matchesKey(data, "escape") ? () => answer(undefined) : undefined;
  }

  return {
    block({ hasDraft, hasPaused }) {
      const keys = `${hasDraft ? "" : "A digit, or "}↑↓ and Enter · Esc declines`;
      return stacked(
        paragraph(choice.title, theme.strong),
        choice.note !== undefined && paragraph(choice.note, theme.note),
        ...options.map(({ key, label }, index) => {
          const style = !hasPaused ? theme.note : index === selected ? theme.accent : theme.plain;
          return marked(style(`${index === selected ? "❯" : " "} ${key}  `), paragraph(label, style));
        }),
        paragraph(hasPaused ? keys : "One moment…", theme.note),
      );
    },
    handleKey(data, typing) {
      const action = actionForKey(data, typing);
      if (!action) {
        selected = undefined;
        return "passed";
      }
      if (!typing.hasPaused) return "dropped";
      action();
      return "used";
    },
  };
}

// deno-lint-ignore no-control-regex
const PASTED_TEXT = /(?<=^\x1b\[200~)[^]*(?=\x1b\[201~$)/;

export function textDialog(title: string, theme: Theme, answer: (text: string | undefined) => void): Dialog {
  const input = new Input({ prompt: "❯ " });
  input.focused = true;
  input.onSubmit = (text) => text.trim() && answer(text.trim());
  input.onEscape = () => answer(undefined);
  return {
    block: () =>
      stacked(
        paragraph(title, theme.strong),
        (width) => input.render(width),
        paragraph("Enter answers · Esc declines", theme.note),
      ),
    handleKey(data, { hasDraft, hasPaused }) {
      if (hasDraft && !hasPaused) return "passed";
      // The field would draw pasted control codes as they are, and run pasted lines together.
      input.handleInput(data.replace(PASTED_TEXT, (text) => inline(text.replace(/\r\n?/g, "\n"))));
      return "used";
    },
  };
}

/**
 * This is longer than the gap between two keystrokes and than the key-repeat delay, but shorter than reading a command
 * takes.
 */
const PAUSE_MS = 600;

type Waiting = { open(): Dialog };

/** Shows one dialog at a time, and watches for the pause in typing that each one waits for. */
export class DialogQueue {
  readonly #onChange: () => void;
  readonly #hasDraft: () => boolean;
  #waiting: Waiting[] = [];
  #shown: Dialog | undefined;
  #pauseTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(hasDraft: () => boolean, onChange: () => void) {
    this.#hasDraft = hasDraft;
    this.#onChange = onChange;
  }

  get isOpen(): boolean {
    return this.#shown !== undefined;
  }

  /** `open` is called when the dialog's turn has come. An abort gives undefined. */
  ask<T>(open: (answer: (value: T | undefined) => void) => Dialog, signal: AbortSignal): Promise<T | undefined> {
    if (signal.aborted) return Promise.resolve(undefined);
    const { promise, resolve } = Promise.withResolvers<T | undefined>();
    const waiting = { open: () => open(answer) };
    const onAbort = () => answer(undefined);
    const answer = (value: T | undefined) => {
      signal.removeEventListener("abort", onAbort);
      const wasShown = this.#waiting[0] === waiting;
      this.#waiting = this.#waiting.filter((other) => other !== waiting);
      if (wasShown) this.#showFirst();
      resolve(value);
    };
    signal.addEventListener("abort", onAbort);
    if (this.#waiting.push(waiting) === 1) this.#showFirst();
    return promise;
  }

  render(width: number): readonly string[] {
    return this.#shown?.block(this.#typing)(width) ?? [];
  }

  /** Gives false if the key should go to the editor. */
  handleKey(data: string): boolean {
    const fate = this.#shown?.handleKey(data, this.#typing);
    if (fate === "dropped" || fate === "passed") this.#awaitPause();
    return fate === "used" || fate === "dropped";
  }

  get #typing(): Typing {
    return { hasDraft: this.#hasDraft(), hasPaused: this.#pauseTimer === undefined };
  }

  #showFirst(): void {
    this.#shown = this.#waiting[0]?.open();
    this.#awaitPause();
    this.#onChange();
  }

  #awaitPause(): void {
    clearTimeout(this.#pauseTimer);
    this.#pauseTimer = this.#shown && setTimeout(() => {
      this.#pauseTimer = undefined;
      this.#onChange();
    }, PAUSE_MS);
  }
}
