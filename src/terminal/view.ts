import type { RemoteUpdate } from "../acp/client/remote_agent.ts";
import type { Awaitable } from "../base/time.ts";
import type { RunEvent } from "../core/events.ts";
import type { Message } from "../core/messages.ts";
import type { PermissionMode } from "../core/ports/permissions.ts";
import type { FileChange } from "../core/tool.ts";

export type Tone = "plain" | "note" | "warning" | "error";

export type Rows = readonly (readonly string[])[];

/** A question with fixed answers. `subject` is what the user decides on, and is always shown whole. */
export type Choice<Id extends string = string> = {
  title: string;
  subject?: string | readonly FileChange[];
  note?: string;
  /** `key` is the digit that picks the option; by default its position. */
  options: readonly { id: Id; label: string; key?: string }[];
};

/** How commands print and ask. It accepts untrusted text, and escapes terminal control codes in it. */
export type View = {
  /** Whether there is somebody to put a question to. */
  readonly canAsk: boolean;
  print(text: string, tone?: Tone): void;
  printTable(rows: Rows): void;
  printMarkdown(text: string): void;
  printChanges(changes: readonly FileChange[]): void;
  /** Keeps a table up to date under the conversation, until the result is disposed of. */
  showLive(rows: () => Rows): Disposable | undefined;
  showEvent(event: RunEvent): void;
  showHistory(messages: readonly Message[]): Awaitable<void>;
  showRemote(name: string, update: RemoteUpdate): void;
  /** Switches between rendered Markdown and its source, and says whether it is now rendered. */
  toggleMarkdown(): boolean;
  /** Undefined if the user dismisses it, the signal aborts, or nobody can be asked. */
  choose<Id extends string>(choice: Choice<Id>, signal: AbortSignal): Promise<Id | undefined>;
  /** The same for a line of text. */
  ask(title: string, signal: AbortSignal): Promise<string | undefined>;
};

export type Status = {
  model: string;
  mode: PermissionMode;
  contextShare: number;
  directory: string;
  /** What else is going on, such as a goal or background agents. */
  notes: string[];
};

export type Completion = { value: string; description?: string };

/** What a front end needs for its prompt: the status line, completions and the input history. */
export type InputContext = {
  workingDirectory: string;
  status(): Status;
  /** What the last word of a slash command, or of an `@name`, could become. */
  complete(line: string): Completion[];
  /** The paths that the text after an `@` could mean. */
  completePath(typed: string): Promise<string[]>;
  history: { read(): string[]; add(input: string): void };
};

/** A message or a command. */
export type Input = {
  text: string;
  /** It was typed as one line, and neither pasted nor piped. */
  isTyped: boolean;
  /** By this the user stops its work. */
  signal: AbortSignal;
};

/** A view that also takes the user's input. */
export type FrontEnd = View & {
  open(context: InputContext): void;
  /** Undefined at the end of input. */
  nextInput(): Promise<Input | undefined>;
  /** Restores the terminal's settings. */
  close(): void;
};

export async function confirm(view: View, title: string, signal: AbortSignal): Promise<boolean> {
  const options = [{ id: "yes", label: "Yes" }, { id: "no", label: "No" }];
  return await view.choose({ title, options }, signal) === "yes";
}
