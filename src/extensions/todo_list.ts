import { defineTool } from "../core/define_tool.ts";
import type { Todo } from "../core/events.ts";
import type { Extension } from "../core/extension.ts";
import type { Message } from "../core/messages.ts";
import * as z from "../libs/zod.ts";

const NAME = "todo_write";
const STATUSES = ["pending", "in_progress", "completed"] as const;
const CONFIRMATION = "Todo list updated";

const parameters = z.object({ todos: z.array(z.object({ content: z.string(), status: z.enum(STATUSES) })) });

/** The model's task list, which outlives summaries and comes back with a resumed session. */
export function createTodoList(): Extension & { todos(): readonly Todo[] } {
  let todos: Todo[] = [];
  const tools = [defineTool({
    name: NAME,
    mainAgentOnly: true,
    description: "Replace your task list. For work of several steps.",
    parameters,
    readOnly: true,
    execute(args, context) {
      todos = args.todos;
      context.emit({ type: "todos_updated", todos });
      const counts = STATUSES.map((status) => `${todos.filter((todo) => todo.status === status).length} ${status}`);
      return `${CONFIRMATION}: ${todos.length} task(s) (${counts.join(", ")})`;
    },
  })];
  return {
    todos: () => todos,
    tools: () => tools,
    pinnedText() {
      if (todos.length === 0) return undefined;
      return ["Your task list:", ...todos.map(({ content, status }) => `- [${status}] ${content}`)].join("\n");
    },
    reset(history) {
      todos = lastList(history);
    },
  };
}

/** Restores the list from the last call that succeeded. A denied or malformed call changed nothing. */
function lastList(history: readonly Message[]): Todo[] {
  const end = history.findLastIndex((message) =>
    message.role === "tool" && message.name === NAME && message.content.startsWith(CONFIRMATION)
  );
  const result = history[end];
  if (result?.role !== "tool") return [];
  const reply = history.slice(0, end).findLast((message) => message.role === "assistant");
  const call = reply?.toolCalls.find(({ id }) => id === result.toolCallId);
  return z.safeParse(parameters, JSON.parse(call?.arguments ?? "{}")).data?.todos ?? [];
}
