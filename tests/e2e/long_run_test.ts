import assert from "node:assert/strict";
import { callTool, say } from "../support/model_server.ts";
import { project, withoutShellWarning } from "../support/program.ts";

const TASK = "Read every page of the book";
const WINDOW_TOKENS = 32_768;
const STEPS = 1000;

/** What a strict server would object to: roles out of turn, or calls and results that do not pair up. */
function faultOf([system, ...messages]) {
  if (system.role !== "system" || !messages[0].content.includes(TASK)) return "the task is missing";
  let open = [];
  for (const [index, { role, tool_call_id, tool_calls = [] }] of messages.entries()) {
    if (role === "tool" ? open.shift() !== tool_call_id : open.length > 0) return "a call and its result are apart";
    if (role !== "tool" && (role === "assistant") === ((messages[index - 1]?.role ?? "assistant") === "assistant")) {
      return "roles do not alternate";
    }
    if (role === "assistant") open = tool_calls.map(({ id }) => id);
  }
}

Deno.test("1,000 steps finish against a server with a 32k window that we were not told of", async () => {
  const faults = new Set();
  let [steps, overflows] = [0, 0];
  await using p = await project({
    files: { "book.txt": "A line of the book, of a usual length for a line.\n".repeat(2 * STEPS) },
    replies(body) {
      const promptTokens = Math.ceil(JSON.stringify(body).length / 3.5);
      if (promptTokens > WINDOW_TOKENS) {
        overflows++;
        const message =
          `This model's maximum context length is ${WINDOW_TOKENS} tokens. You requested ${promptTokens}.`;
        return Response.json({ error: { message } }, { status: 400 });
      }
      if (!body.tools) return say("Many pages were read.");
      faults.add(faultOf(body.messages));
      const reply = ++steps > STEPS
        ? say("Done")
        : callTool("read_file", { file_path: "book.txt", offset: steps, limit: 30 });
      return { ...reply, usage: { promptTokens, cachedTokens: Math.floor(promptTokens / 2) } };
    },
  });

  const { code, result } = await p.run({ prompt: TASK, max_iterations: 2 * STEPS }, { args: ["--quiet"] });

  assert.deepEqual([code, result.tool_calls, withoutShellWarning(result.warnings), overflows, [...faults]], [
    0,
    STEPS,
    [],
    1,
    [
      undefined,
    ],
  ]);
});
