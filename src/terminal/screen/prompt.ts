import {
  type AutocompleteProvider,
  CombinedAutocompleteProvider,
  Editor,
  matchesKey,
  type TUI,
} from "../../libs/terminal_ui.ts";
import type { InputContext } from "../view.ts";
import { clipped, inline, marked, printable } from "./blocks.ts";
import type { Theme } from "./theme.ts";

/** The editor, and the messages that were sent while the agent was busy. */
export class Prompt {
  readonly #editor: Editor;
  readonly #theme: Theme;
  readonly #queued: string[] = [];
  #deliver: ((text: string | undefined) => void) | undefined;
  #complete: InputContext["complete"] = () => [];
  #previousKey = "";

  constructor(tui: TUI, theme: Theme) {
    this.#theme = theme;
    this.#editor = new Editor(tui, theme.editor, { paddingX: 1, autocompleteMaxVisible: 8 });
  }

  open(context: InputContext): void {
    const editor = this.#editor;
    for (const entry of context.history.read()) editor.addToHistory(printable(entry));
    this.#complete = context.complete;
    editor.setAutocompleteProvider(completionProvider(context));
    editor.onSubmit = (text) => {
      if (!text) return;
      editor.addToHistory(text);
      context.history.add(text);
      if (this.#deliver) this.#deliverInput(text);
      else this.#queued.push(text);
    };
  }

  get hasDraft(): boolean {
    return this.#editor.getText() !== "";
  }

  /** The next message. Undefined after `end`. */
  next(): Promise<string | undefined> {
    return this.#queued.length > 0
      ? Promise.resolve(this.#queued.shift())
      : new Promise((resolve) => this.#deliver = resolve);
  }

  end(): void {
    this.#deliverInput(undefined);
  }

  clear(): void {
    this.#editor.setText("");
  }

  /** Moves queued messages back into the editor, so that stopping a turn does not start the next one. */
  takeBackQueued(): void {
    if (this.#queued.length === 0) return;
    const editor = this.#editor;
    editor.setText([...this.#queued.splice(0), editor.getExpandedText()].filter(Boolean).join("\n"));
  }

  handleKey(data: string): void {
    const editor = this.#editor;
    const follows = (key: "escape" | "up" | "down" | "tab") => matchesKey(this.#previousKey, key);
    const isEnter = matchesKey(data, "enter");
    const closesList = matchesKey(data, "escape") && editor.isShowingAutocomplete();
    if (isEnter && follows("escape") || matchesKey(data, "alt+enter")) editor.insertTextAtCursor("\n");
    else {
      if (isEnter && editor.isShowingAutocomplete() && !(follows("up") || follows("down") || follows("tab"))) {
        this.#closeList();
      }
      editor.handleInput(data);
    }
    this.#previousKey = closesList ? "" : data;
  }

  /** Under a dialog, the editor takes up room only if it holds a draft. */
  render(width: number, isUnderDialog: boolean): string[] {
    const { note } = this.#theme;
    this.#editor.focused = !isUnderDialog;
    const queued = this.#queued.flatMap((text) => marked(note("queued: "), clipped([text], note))(width));
    return isUnderDialog && !this.hasDraft ? queued : [...queued, ...this.#editor.render(width)];
  }

  /**
   * Closes the completion list, which lags behind fast typing, so that Enter picks no stale entry. A command's name is
   * completed from the current text.
   */
  #closeList(): void {
    const editor = this.#editor;
    const text = editor.getText();
    const name = /^\/\S+$/.test(text) ? this.#complete(text)[0]?.value : undefined;
    editor.handleInput("\x1b");
    if (name) editor.setText(name);
  }

  #deliverInput(text: string | undefined): void {
    this.#deliver?.(text);
    this.#deliver = undefined;
  }
}

/** Completes commands and their arguments as they are typed, and paths on Tab. */
export function completionProvider({ workingDirectory, complete }: InputContext): AutocompleteProvider {
  const paths = new CombinedAutocompleteProvider([], workingDirectory);
  const wordsFor = (line: string, row: number) => row === 0 && /^[/@]/.test(line) ? complete(line) : [];
  return {
    async getSuggestions(lines, row, column, options) {
      const line = lines[row]?.slice(0, column) ?? "";
      const prefix = line.slice(line.lastIndexOf(" ") + 1);
      const words = wordsFor(line, row).map(({ value, description }) => ({
        value,
        label: value,
        description: description && inline(description),
      }));
      const found = words.length > 0
        ? { items: words, prefix }
        : options.force && await paths.getSuggestions(lines, row, column, options);
      if (!found) return null;
      // A file's name can hold an escape sequence.
      const items = found.items.filter(({ value, label }) => inline(value + label) === value + label);
      return items.length > 0 ? { items, prefix: found.prefix } : null;
    },

    applyCompletion(lines, row, column, item, prefix) {
      const line = lines[row] ?? "";
      if (!wordsFor(line.slice(0, column), row).some(({ value }) => value === item.value)) {
        return paths.applyCompletion(lines, row, column, item, prefix);
      }
      const start = `${line.slice(0, column).replace(/\S*$/, "")}${item.value} `;
      return { lines: lines.with(row, start + line.slice(column)), cursorLine: row, cursorCol: start.length };
    },
  };
}
