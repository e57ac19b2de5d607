import type { RemoteUpdate } from "../../acp/client/remote_agent.ts";
import { headAndTail, oneLine } from "../../base/text.ts";
import { parseCallArguments } from "../../core/call_arguments.ts";
import { callKey, type RunEvent } from "../../core/events.ts";
import { type Message, withoutReminders } from "../../core/messages.ts";
import { counted } from "../../views/format.ts";
import { describeCall, describeCompaction } from "../../views/labels.ts";
import { SPINNER } from "../../views/progress.ts";
import type { Tone } from "../view.ts";
import { clipped, marked, paragraph } from "./blocks.ts";
import { callHeading, finishedCall, KEPT_OUTPUT_CHARS, type OpenCall, runningCall, todoList } from "./calls.ts";
import type { Theme } from "./theme.ts";
import { Transcript } from "./transcript.ts";

export const FRAME_MS = 100;

const SHOWN_BY_THEMSELVES = ["todo_write", "ask_user"];
const MAX_RUNNING_SHOWN = 3;
const MAX_ECHO_CHARS = 4_000;
const MAX_HISTORY_SHOWN = 60;

/** Turns the event stream into the transcript, and into the lines under it that show what is going on right now. */
export class Conversation {
  readonly transcript: Transcript;
  readonly #theme: Theme;
  readonly #calls = new Map<string, OpenCall>();
  /** The end of the model's reasoning, which is shown while it lasts and not kept. */
  #thought = "";
  #remoteSpeaker: string | undefined;

  constructor(theme: Theme) {
    this.#theme = theme;
    this.transcript = new Transcript(theme);
  }

  print(text: string, tone: Tone): void {
    const mark = tone === "error" ? "✗ " : tone === "warning" ? "! " : "";
    const style = this.#theme[tone];
    this.transcript.add(marked(mark && style(mark), paragraph(text, style)), tone === "plain" ? undefined : "notice");
  }

  showInput(text: string): void {
    const { accent, strong } = this.#theme;
    this.#remoteSpeaker = undefined;
    this.transcript.add(marked(accent("› "), paragraph(headAndTail(text, MAX_ECHO_CHARS), strong)));
  }

  showHistory(messages: readonly Message[]): void {
    const earlier = messages.length - MAX_HISTORY_SHOWN;
    if (earlier > 0) this.print(`… ${counted(earlier, "earlier message")}`, "note");
    for (const message of messages.slice(-MAX_HISTORY_SHOWN)) {
      const words = message.role === "user" && withoutReminders(message.content);
      if (words) this.showInput(words);
      if (message.role !== "assistant") continue;
      if (message.content.trim()) this.transcript.addMarkdown(message.content);
      for (const call of message.toolCalls) {
        this.#noteCall(describeCall({ tool: call.name, args: parseCallArguments(call.arguments) ?? {} }));
      }
    }
  }

  showRemote(name: string, { kind, text }: RemoteUpdate): void {
    if (this.#remoteSpeaker !== name) this.transcript.add(paragraph(`@${name}`, this.#theme.accent));
    this.#remoteSpeaker = name;
    if (kind === "text") this.transcript.extendReply(text);
    else if (kind === "tool") this.#noteCall(text);
    this.#think(kind === "thought" ? text : undefined);
  }

  showEvent(event: RunEvent): void {
    if ("call_id" in event) return this.#followCall(event);
    switch (event.type) {
      case "warning":
        return this.print(event.message, "warning");
      case "subagent_started":
        return this.print(`${event.name} started: ${oneLine(event.task, 200)}`, "note");
      case "subagent_completed":
        return this.print(
          `${event.name} ${event.state} after ${counted(event.tool_calls, "call")} (task ${event.task_id})`,
          event.state === "failed" ? "warning" : "note",
        );
    }
    if (event.agent === undefined) this.#followTurn(event);
  }

  /** Ends the reply that is streaming, and clears the reasoning line. */
  endReply(): void {
    this.transcript.endReply();
    this.#think(undefined);
  }

  /** The running calls with their latest output, or else one line that says that we are working. */
  renderActivity(width: number, elapsedMs: number): readonly string[] {
    const theme = this.#theme;
    const spinner = SPINNER.charAt(Math.floor(elapsedMs / FRAME_MS) % SPINNER.length);
    const running = [...this.#calls.values()].filter(({ isRunning }) => isRunning).slice(-MAX_RUNNING_SHOWN);
    const state = `${this.#thought ? "Thinking" : "Working"} · ${Math.floor(elapsedMs / 1000)} s · Ctrl-C stops`;
    const thought = this.#thought.trimEnd().split("\n").at(-1)?.slice(-width + 2);
    return [
      ...running.flatMap((call) => runningCall(call, spinner, theme)(width)),
      ...marked(
        running.length > 0 ? "  " : `${theme.accent(spinner)} `,
        clipped(thought ? [state, thought] : [state], theme.note),
      )(width),
    ];
  }

  #followTurn(event: RunEvent): void {
    switch (event.type) {
      case "assistant_thought_chunk":
        return this.#think(event.chunk);
      case "assistant_text_chunk":
        this.#think(undefined);
        return this.transcript.extendReply(event.chunk);
      case "llm_call_retrying":
        this.transcript.dropReply();
        return this.print(`Trying again in ${Math.ceil(event.delay_ms / 1000)} s: ${event.reason}`, "warning");
      case "llm_call_completed":
        return this.endReply();
      case "turn_completed":
        if (event.status === "cancelled") this.print("Stopped.", "warning");
        else if (event.error) this.print(event.error.message, "error");
        return;
      case "todos_updated":
        return this.transcript.add(todoList(event.todos, this.#theme));
      case "context_compressed":
        return this.print(`${describeCompaction(event)}.`, "note");
    }
  }

  #followCall(event: RunEvent & { call_id: string }): void {
    const key = callKey(event);
    if (event.type === "tool_requested") {
      this.#calls.set(key, { label: describeCall(event), output: "", isRunning: false, wasAsked: false });
    }
    const call = this.#calls.get(key);
    if (!call) return;
    if (event.type === "tool_confirmation_requested") call.wasAsked = true;
    if (event.type === "tool_started") call.isRunning = true;
    if (event.type === "tool_output_chunk") call.output = (call.output + event.chunk).slice(-KEPT_OUTPUT_CHARS);
    if (event.type !== "tool_completed") return;
    this.#calls.delete(key);
    // A sub-agent's reads would flood the transcript, and a task list or an answer has just been shown in its own form.
    const isRoutine = event.agent === undefined
      ? SHOWN_BY_THEMSELVES.includes(event.tool)
      : !event.change && !event.changes && !call.wasAsked;
    if (event.outcome !== "ok" || !isRoutine) this.transcript.add(finishedCall(call, event, this.#theme), "call");
  }

  #noteCall(label: string): void {
    this.transcript.add(callHeading(label, undefined, this.#theme), "call");
  }

  #think(chunk: string | undefined): void {
    this.#thought = chunk === undefined ? "" : (this.#thought + chunk).slice(-500);
  }
}
