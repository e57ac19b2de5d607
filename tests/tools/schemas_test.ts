import assert from "node:assert/strict";
import { builtInTools } from "../../src/tools/built_in.ts";
import { createTodoList } from "../../src/extensions/todo_list.ts";
import { inMemory } from "./support.ts";

Deno.test("the schemas that every request carries stay small", () => {
  const sent = [...builtInTools({ shellName: "bash", web: {}, environment: {} }), ...createTodoList().tools()]
    .map(({ name, description, parameters }) => ({ type: "function", function: { name, description, parameters } }));
  assert.ok(JSON.stringify(sent).length <= 4200);
});

Deno.test("an extra argument is ignored, unless it stands for one that is missing", async () => {
  const { call, text } = inMemory({ "a.txt": "kept" });
  const write = (more) => call("write_file", { file_path: "a.txt", content: "+", ...more });
  await assert.rejects(write({ apend: true }), { message: 'there is no parameter "apend": use "append"' });
  await assert.rejects(call("run_shell_command", { command: "true", cwd: "sub" }), /use "working_directory"/);
  await write({ append: true, reason: "the user asked", path: "a.txt" });
  assert.equal(await text("a.txt"), "kept+");
});
