import { Input, matchesKey, parseKey } from "../../libs/terminal_ui.ts";
import type { Choice } from "../view.ts";
import { type Block, inline, marked, paragraph, stacked } from "./blocks.ts";
import type { Theme } from "./theme.ts";

/** The state of the typing that a dialog has interrupted. */
export type Typing = {
  /** A half-written message is in the editor. */
  hasDraft: boolean;
  /** The dialog has been up for a moment, and no key has come in that time. */
  hasPaused: boolean;
};

/** A question that is waiting for its answer. */
export type Dialog = {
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
