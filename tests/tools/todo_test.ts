import assert from "node:assert/strict";
import { createTodoList } from "../../src/extensions/todo_list.ts";

const todos = [{ content: "Read", status: "completed" }, { content: "Fix", status: "in_progress" }];

Deno.test("the task list is announced, counted and pinned", () => {
  const [list, events] = [createTodoList(), []];
  assert.equal(list.pinnedText(), undefined);
  const result = list.tools()[0].execute({ todos }, { emit: (event) => events.push(event) });
  assert.equal(result, "Todo list updated: 2 task(s) (0 pending, 1 in_progress, 1 completed)");
  assert.deepEqual(events, [{ type: "todos_updated", todos }]);
  assert.equal(list.pinnedText(), "Your task list:\n- [completed] Read\n- [in_progress] Fix");
});

Deno.test("a resumed conversation gets back the last list that was accepted, and a cleared one none", () => {
  const exchange = (args, content) => [
    { role: "assistant", content: "", toolCalls: [{ id: "1", name: "todo_write", arguments: JSON.stringify(args) }] },
    { role: "tool", toolCallId: "1", name: "todo_write", content },
  ];
  const list = createTodoList();
  list.reset([...exchange({ todos }, "Todo list updated: 2 task(s)"), ...exchange({ todos: [] }, "Denied by a rule")]);
  assert.deepEqual(list.todos(), todos);
  list.reset([]);
  assert.deepEqual(list.todos(), []);
});
