import process from "node:process";
import type { RemoteUpdate } from "../../acp/client/remote_agent.ts";
import { VERSION } from "../../base/version.ts";
import type { RunEvent } from "../../core/events.ts";
import type { Message } from "../../core/messages.ts";
import type { FileChange } from "../../core/tool.ts";
import { matchesKey, ProcessTerminal, setCapabilities, TuiMainScreen, visibleWidth } from "../../libs/terminal_ui.ts";
import type { Choice, FrontEnd, Input, InputContext, Rows, Status, Tone } from "../view.ts";
import { type Block, fitted, inline, marked, paragraph, stacked, tableBlock } from "./blocks.ts";
import { wholeDiff } from "./calls.ts";
import { Conversation, FRAME_MS } from "./conversation.ts";
import { choiceDialog, DialogQueue, textDialog } from "./dialogs.ts";
import { Prompt } from "./prompt.ts";
import { createTheme, type Theme } from "./theme.ts";

/** The approximate height of a dialog, a draft and the status line together. */
const DIALOG_ROWS = 14;

/** The editor cannot wrap a wide character into less. */
const MIN_WIDTH = 8;

/** The editor drops the other control characters from what is pasted. */
const EIGHT_BIT_CONTROLS = /[\x80-\x9f]/g;

type Work = { stop: AbortController; startedAt: number; animation: ReturnType<typeof setInterval> };

/** The terminal's own screen and scrollback: the conversation, and under it a dialog, the editor and the status line. */
export class Screen implements FrontEnd {
  readonly canAsk = true;
  readonly #tui = new TuiMainScreen(new ProcessTerminal());
  readonly #theme: Theme;
  readonly #conversation: Conversation;
  readonly #prompt: Prompt;
  readonly #dialogs = new DialogQueue(() => this.#prompt.hasDraft, () => this.#tui.requestRender());
  readonly #onHangUp: () => void;
  /** Present while the screen is open. */
  #context: InputContext | undefined;
  #work: Work | undefined;
  #liveRows: (() => Rows) | undefined;
  /** The last key was a Ctrl-C with nothing to stop or clear. */
  #offersToLeave = false;

  constructor({ colour, onHangUp }: { colour: boolean; onHangUp(): void }) {
    // Hyperlinks are off because they hide their target. Capabilities are fixed because detecting them starts a
    // process.
    setCapabilities({ images: null, trueColor: false, hyperlinks: false });
    this.#theme = createTheme(colour);
    this.#conversation = new Conversation(this.#theme);
    this.#prompt = new Prompt(this.#tui, this.#theme);
    this.#onHangUp = onHangUp;
  }

  open(context: InputContext): void {
    const { strong, note } = this.#theme;
    this.#context = context;
    this.#prompt.open(context);
    this.#add(marked(`${strong("agentao")} `, paragraph(`${VERSION} · /help lists the commands`, note)));
    const root = {
      render: (width: number) => width < MIN_WIDTH ? fitted(this.#render(MIN_WIDTH), width) : this.#render(width),
      handleInput: (data: string) => this.#handleKey(data.replace(EIGHT_BIT_CONTROLS, "")),
      invalidate() {},
    };
    this.#tui.addChild(root);
    this.#tui.setFocus(root);
    process.stdin.on("end", this.#onHangUp).on("error", this.#onHangUp);
    process.stdout.on("error", this.#onHangUp);
    this.#tui.start();
    this.#tui.renderNow();
  }

  async nextInput(): Promise<Input | undefined> {
    this.#endWork();
    const sent = await this.#prompt.next();
    if (!sent) return undefined;
    this.#conversation.showInput(sent.text);
    const animation = setInterval(() => this.#tui.requestRender(), FRAME_MS);
    this.#work = { stop: new AbortController(), startedAt: performance.now(), animation };
    const { signal } = this.#work.stop;
    await this.#conversation.transcript.prepareMarkdown();
    return { ...sent, signal };
  }

  close(): void {
    this.#endWork();
    this.#context = undefined;
    try {
      // The conversation stays, without the editor, and the cursor is left on the line under it.
      this.#tui.renderNow();
    } finally {
      this.#tui.stop({ preserveScreen: true });
    }
  }

  print(text: string, tone: Tone = "plain"): void {
    this.#changed.print(text, tone);
  }

  printTable(rows: Rows): void {
    this.#add(tableBlock(rows, this.#theme));
  }

  printMarkdown(text: string): void {
    this.#changed.transcript.addMarkdown(text);
  }

  printChanges(changes: readonly FileChange[]): void {
    for (const change of changes) this.#add(wholeDiff(change, this.#theme));
  }

  showLive(rows: () => Rows): Disposable {
    this.#liveRows = rows;
    return { [Symbol.dispose]: () => this.#liveRows = undefined };
  }

  showEvent(event: RunEvent): void {
    this.#changed.showEvent(event);
  }

  async showHistory(messages: readonly Message[]): Promise<void> {
    await this.#conversation.transcript.prepareMarkdown();
    this.#changed.showHistory(messages);
  }

  showRemote(name: string, update: RemoteUpdate): void {
    this.#changed.showRemote(name, update);
  }

  toggleMarkdown(): boolean {
    return this.#conversation.transcript.toggleMarkdown();
  }

  async choose<Id extends string>(choice: Choice<Id>, signal: AbortSignal): Promise<Id | undefined> {
    const picked = await this.#dialogs.ask<Id>((answer) => {
      const title = [choice.title, this.#showSubject(choice)].filter(Boolean).join(" ");
      return choiceDialog({ ...choice, title }, this.#theme, answer);
    }, signal);
    if (!signal.aborted) this.#recordAnswer(choice.title, choice.options.find(({ id }) => id === picked)?.label);
    return picked;
  }

  async ask(title: string, signal: AbortSignal): Promise<string | undefined> {
    const text = await this.#dialogs.ask<string>((answer) => textDialog(title, this.#theme, answer), signal);
    if (!signal.aborted) this.#recordAnswer(title, text);
    return text;
  }

  /** Gives the conversation and schedules a redraw, for callers that change it. */
  get #changed(): Conversation {
    this.#tui.requestRender();
    return this.#conversation;
  }

  #add(block: Block): void {
    this.#changed.transcript.add(block);
  }

  #recordAnswer(question: string, answer = "Declined"): void {
    this.#changed.transcript.add(paragraph(`${question} ❯ ${answer}`, this.#theme.note), "question");
  }

  /**
   * Prints a choice's subject into the transcript, where it fits at any length. It gives a warning if the start has
   * scrolled out of sight.
   */
  #showSubject({ subject }: Choice): string | undefined {
    if (!subject) return undefined;
    const theme = this.#theme;
    const bar = theme.warning("┃ ");
    const body = typeof subject === "string"
      ? paragraph(subject, theme.plain)
      : stacked(...subject.map((change) => wholeDiff(change, theme)));
    const block = marked(bar, body, bar);
    this.#changed.transcript.add(block, "question");
    const { columns, rows } = this.#tui.terminal;
    const { length } = block(columns);
    return length > Math.max(1, rows - DIALOG_ROWS) ? `It has ${length} lines: scroll up to see all of it.` : undefined;
  }

  #endWork(): void {
    clearInterval(this.#work?.animation);
    this.#work = undefined;
    this.#changed.endReply();
  }

  #render(width: number): string[] {
    const transcript = this.#conversation.transcript.render(width);
    if (!this.#context) return transcript.concat("");
    const dialogs = this.#dialogs;
    const activity = dialogs.isOpen || !this.#work
      ? dialogs.render(width)
      : this.#conversation.renderActivity(width, performance.now() - this.#work.startedAt);
    const live = this.#liveRows ? tableBlock(this.#liveRows(), this.#theme)(width) : [];
    const prompt = this.#prompt.render(width, dialogs.isOpen);
    const status = this.#offersToLeave
      ? this.#theme.warning(" Ctrl-C again leaves")
      : statusLine(this.#context.status(), width, this.#theme);
    return transcript.concat(fitted(["", ...live, ...activity, ...prompt, status], width));
  }

  #handleKey(data: string): void {
    const offeredToLeave = this.#offersToLeave;
    const prompt = this.#prompt;
    this.#offersToLeave = false;
    if (matchesKey(data, "ctrl+c")) {
      if (this.#work) {
        this.#work.stop.abort();
        prompt.takeBackQueued();
      } else if (prompt.hasDraft) prompt.clear();
      else if (offeredToLeave) prompt.end();
      else this.#offersToLeave = true;
    } else if (matchesKey(data, "ctrl+d") && !prompt.hasDraft && !this.#work) prompt.end();
    else if (matchesKey(data, "ctrl+z") && Deno.build.os !== "windows") this.#suspend();
    else if (!this.#dialogs.handleKey(data)) prompt.handleKey(data);
  }

  /** In raw mode the terminal sends no signal by itself. */
  #suspend(): void {
    this.#tui.stop();
    Deno.kill(Deno.pid, "SIGTSTP");
    this.#tui.start();
    this.#tui.requestRender(true);
  }
}

/** What matters most comes first, and a narrow window loses parts from the end. */
function statusLine({ mode, model, contextShare, directory, notes }: Status, width: number, theme: Theme): string {
  const modeStyle = mode === "full-access" ? theme.error : mode === "workspace-write" ? theme.good : theme.accent;
  const parts = [
    modeStyle(mode),
    ...notes.map((note) => theme.warning(inline(note))),
    theme.note(inline(model)),
    (contextShare < 0.8 ? theme.note : theme.warning)(`context ${Math.round(contextShare * 100)}%`),
    theme.note(inline(directory)),
  ];
  const line = () => ` ${parts.join(theme.note(" · "))}`;
  while (parts.length > 1 && visibleWidth(line()) > width) parts.pop();
  return line();
}
