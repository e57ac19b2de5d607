import { oneLine } from "../../base/text.ts";
import { parseCallArguments } from "../../core/call_arguments.ts";
import { callKey, type EventOf, type RunEvent, type Todo } from "../../core/events.ts";
import { type Message, withoutReminders } from "../../core/messages.ts";
import type { SessionUpdate, ToolCall } from "../../libs/acp.ts";
import { formatSeconds } from "../../views/format.ts";
import { describeCall, describeCompaction } from "../../views/labels.ts";
import type { Editor } from "./editor.ts";
import { type ToolCalls, verbatim } from "./tool_calls.ts";

type OpenCall = { call: ToolCall; isAnnounced: boolean; output: string; timer?: ReturnType<typeof setTimeout> };

/** Each update replaces a call's content, so live output goes out as a bounded tail, a few times a second. */
const LIVE_OUTPUT_CHARS = 8_000;
const LIVE_OUTPUT_INTERVAL_MS = 100;

export function planUpdate(todos: readonly Todo[]): SessionUpdate {
  return {
    sessionUpdate: "plan",
    entries: todos.map(({ content, status }) => ({ content, priority: "medium", status })),
  };
}

export function chunkUpdate(
  kind: "user_message" | "agent_message" | "agent_thought",
  text: string,
  messageId?: string,
) {
  return { sessionUpdate: `${kind}_chunk`, content: { type: "text", text }, messageId } as const;
}

/** Turns an agent's events into session updates. */
export class Updates {
  /** The call whose approval is being asked for: its event comes directly before the request. */
  lastAsked: ToolCall | undefined;
  readonly #editor: Editor;
  readonly #toolCalls: ToolCalls;
  readonly #open = new Map<string, OpenCall>();
  #message = newMessage();

  constructor(toolCalls: ToolCalls, editor: Editor) {
    this.#toolCalls = toolCalls;
    this.#editor = editor;
  }

  readonly listener = (event: RunEvent): void => {
    if ("call_id" in event) return this.#onToolEvent(event);
    switch (event.type) {
      case "warning":
        return this.#editor.warn(event.message);
      case "subagent_started":
        return this.#aside(`The sub-agent ${event.name} started: ${oneLine(event.task, 200)}`);
      case "subagent_completed": {
        const cause = event.error ? `: ${event.error.message}` : "";
        const work = `${event.turns} requests and ${event.tool_calls} tool calls`;
        return this.#aside(`The sub-agent ${event.name} ended as ${event.state}, after ${work}${cause}`);
      }
    }
    // A sub-agent's text is not part of the answer. It arrives as the result of the call that started the sub-agent.
    if (event.agent === undefined) this.#onOwnEvent(event);
  };

  #onOwnEvent(event: RunEvent): void {
    switch (event.type) {
      case "llm_call_started":
        this.#message = newMessage();
        return;
      case "assistant_text_chunk":
        this.#message.hasText = true;
        return this.#editor.send(chunkUpdate("agent_message", event.chunk, this.#message.id));
      case "assistant_thought_chunk":
        return this.#editor.send(chunkUpdate("agent_thought", event.chunk, this.#message.thoughtId));
      case "llm_call_retrying":
        return this.#onRetry(event);
      case "todos_updated":
        return this.#editor.send(planUpdate(event.todos));
      case "context_compressed":
        return this.#aside(describeCompaction(event));
    }
  }

  /** ACP cannot retract text, so the broken reply gets a marker and the retry starts a new message. */
  #onRetry({ reason, delay_ms }: EventOf<"llm_call_retrying">): void {
    const { id, hasText } = this.#message;
    if (hasText) {
      this.#editor.send(chunkUpdate("agent_message", "\n\n[This reply broke off. It starts again.]\n\n", id));
    }
    this.#aside(`Trying again in ${formatSeconds(delay_ms)}: ${oneLine(reason, 300)}`);
    this.#message = newMessage();
  }

  #onToolEvent(event: Extract<RunEvent, { call_id: string }>): void {
    const key = callKey(event);
    if (event.type === "tool_requested") {
      const call = this.#toolCalls.open({ id: event.call_id, tool: event.tool, args: event.args, agent: event.agent });
      this.#open.set(key, { call, isAnnounced: false, output: "" });
    }
    const open = this.#open.get(key);
    if (!open) return;
    // The task list shows as a plan, unless something goes wrong with the call.
    const isPlan = event.tool === "todo_write" && event.agent === undefined;
    const needsAttention = event.type === "tool_confirmation_requested" ||
      event.type === "tool_completed" && event.outcome !== "ok";
    if (!open.isAnnounced && (!isPlan || needsAttention)) {
      open.isAnnounced = true;
      this.#editor.send({ sessionUpdate: "tool_call", ...open.call });
    }
    switch (event.type) {
      case "tool_confirmation_requested":
        this.lastAsked = open.call;
        return;
      case "tool_started":
        return this.#update(open, { status: "in_progress", title: describeCall(event) });
      case "tool_output_chunk":
        return this.#onOutput(open, event.chunk);
      case "tool_completed":
        this.#open.delete(key);
        return this.#onCompleted(open, event);
    }
  }

  #onOutput(open: OpenCall, chunk: string): void {
    const show = () => this.#update(open, { status: "in_progress", content: [verbatim(open.output.toWellFormed())] });
    const isFirst = open.output === "";
    open.output = (open.output + chunk).slice(-LIVE_OUTPUT_CHARS);
    if (isFirst) return show();
    open.timer ??= setTimeout(() => {
      open.timer = undefined;
      show();
    }, LIVE_OUTPUT_INTERVAL_MS);
  }

  #onCompleted(open: OpenCall, { outcome, content, change, changes = [] }: EventOf<"tool_completed">): void {
    clearTimeout(open.timer);
    const edits = (change ? [change] : changes).map((each) => this.#toolCalls.edit(each));
    this.#update(open, {
      status: outcome === "ok" ? "completed" : "failed",
      content: [...edits.flatMap((edit) => edit.content), verbatim(content)],
      locations: edits.length > 0 ? edits.map(({ location }) => location) : undefined,
      rawOutput: { outcome, text: content },
    });
  }

  #update({ call: { toolCallId }, isAnnounced }: OpenCall, changes: Partial<ToolCall>): void {
    if (isAnnounced) this.#editor.send({ sessionUpdate: "tool_call_update", toolCallId, ...changes });
  }

  /** Sends a status note as a thought, because clients do not add thoughts to the answer. */
  #aside(text: string): void {
    this.#editor.send(asideUpdate(text));
  }
}

export function asideUpdate(text: string): SessionUpdate {
  return chunkUpdate("agent_thought", `${text}\n`, crypto.randomUUID());
}

function newMessage() {
  return { id: crypto.randomUUID(), thoughtId: crypto.randomUUID(), hasText: false };
}

/** Turns a stored conversation into session updates, leaving out the system reminders. */
export function* historyUpdates(
  messages: readonly Message[],
  toolCalls: ToolCalls,
  mask: (text: string) => string,
): Generator<SessionUpdate> {
  const unanswered = new Map<string, ToolCall>();
  for (const message of messages) {
    const messageId = crypto.randomUUID();
    const content = mask(message.content);
    if (message.role === "user") {
      const text = withoutReminders(content);
      if (text) yield chunkUpdate("user_message", text, messageId);
      for (const { data, mimeType } of message.images ?? []) {
        yield { sessionUpdate: "user_message_chunk", content: { type: "image", data, mimeType }, messageId };
      }
    } else if (message.role === "assistant") {
      if (content.trim()) yield chunkUpdate("agent_message", content, messageId);
      for (const { id, name, arguments: text } of message.toolCalls) {
        unanswered.set(id, toolCalls.open({ id, tool: name, args: parseCallArguments(mask(text)) ?? {} }));
      }
    } else {
      const call = unanswered.get(message.toolCallId);
      if (call) yield { sessionUpdate: "tool_call", ...call, status: "completed", content: [verbatim(content)] };
    }
  }
}
