import { Editor, matchesKey, type TUI } from "../../libs/terminal_ui.ts";
import type { Input, InputContext } from "../view.ts";
import { clipped, marked, printable } from "./blocks.ts";
import { completionProvider } from "./completion.ts";
import type { Theme } from "./theme.ts";

const PASTE_START = "\x1b[200~";

type Sent = Omit<Input, "signal">;

/** The editor, and the messages that were sent while the agent was busy. */
export class Prompt {
  readonly #editor: Editor;
  readonly #theme: Theme;
  readonly #queued: Sent[] = [];
  #deliver: ((sent: Sent | undefined) => void) | undefined;
  #complete: InputContext["complete"] = () => [];
  #previousKey = "";
  /** Something has been pasted into the draft. */
  #hasPaste = false;
  /** The draft began within the piece of input that is being read. That shows a paste that the terminal does not mark. */
  #isDraftFresh = false;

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
      const sent = { text, isTyped: !this.#hasPaste && !this.#isDraftFresh && !text.includes("\n") };
      if (this.#deliver) this.#deliverInput(sent);
      else this.#queued.push(sent);
    };
  }

  get hasDraft(): boolean {
    return this.#editor.getText() !== "";
  }

  /** The next message. Undefined after `end`. */
  next(): Promise<Sent | undefined> {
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
    const queued = this.#queued.splice(0);
    this.#hasPaste ||= queued.some(({ isTyped }) => !isTyped);
    editor.setText([...queued.map(({ text }) => text), editor.getExpandedText()].filter(Boolean).join("\n"));
  }

  handleKey(data: string): void {
    const editor = this.#editor;
    this.#noteOrigin(data);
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
    const queued = this.#queued.flatMap(({ text }) => marked(note("queued: "), clipped([text], note))(width));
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

  #noteOrigin(data: string): void {
    if (!this.hasDraft) {
      this.#hasPaste = false;
      this.#isDraftFresh = true;
      queueMicrotask(() => this.#isDraftFresh = false);
    }
    this.#hasPaste ||= data.includes(PASTE_START);
  }

  #deliverInput(sent: Sent | undefined): void {
    this.#deliver?.(sent);
    this.#deliver = undefined;
  }
}
