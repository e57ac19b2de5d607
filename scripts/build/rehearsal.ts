// Usage: rehearsal FOLDER. Runs a typical task against a scripted model, then writes each loaded script's bytecode to
// FOLDER. V8 compiles a function on its first call, so the bytecode covers only what the task has run.
import { join } from "node:path";
import { bytecodeAsset } from "./layout.ts";
import { loadedScripts, loadProgram } from "./script_loader.ts";

const SPEC = `prompt: Rehearse
permissions: {allow: [{tool: run_shell_command}]}
sandbox: {required: false}
max_iterations: 9
`;

/** Each tool call, with its arguments and a text that its result has if it worked. */
const STEPS = [
  ["search_file_content", { pattern: "a" }, "apple"],
  ["read_file", { file_path: "a.txt" }, "apple"],
  ["replace", { file_path: "a.txt", old_text: "apple", new_text: "pear" }, "a.txt"],
  ["run_shell_command", { command: `cat 'a.txt' | cat >&2 && echo "$PWD"` }, "pear"],
] as const;

let requests = 0;
let toolResults: string[] = [];
const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
  const { messages }: { messages: { role: string; content: string }[] } = await request.json();
  toolResults = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  const [name, args] = STEPS[requests++] ?? [];
  const call = { index: 0, id: `call_${requests}`, function: { name, arguments: JSON.stringify(args) } };
  const choice = { delta: name ? { tool_calls: [call] } : { content: "Done" }, finish_reason: "stop" };
  const chunk = { choices: [choice], usage: { prompt_tokens: 1, completion_tokens: 1 } };
  return new Response(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`, {
    headers: { "content-type": "text/event-stream" },
  });
});

const home = Deno.cwd();
Deno.mkdirSync("work");
Deno.writeTextFileSync(join("work", "a.txt"), "apple\n");
Deno.writeTextFileSync("task.yaml", SPEC);
const variables = {
  OPENAI_BASE_URL: `http://127.0.0.1:${server.addr.port}`,
  OPENAI_API_KEY: "rehearsal-key",
  OPENAI_MODEL: "scripted",
};
for (const [name, value] of Object.entries({ HOME: home, ...variables })) Deno.env.set(name, value);

const exitCode = await loadProgram().main(["run", "--spec", "task.yaml", "--cwd", "work", "--format", "json"]);
if (exitCode !== 0) Deno.exit(exitCode);
for (const [index, [name, , expected]] of STEPS.entries()) {
  if (toolResults[index]?.includes(expected)) continue;
  console.error(`The result of ${name} lacks "${expected}": ${toolResults[index]}`);
  Deno.exit(1);
}
for (const [name, script] of loadedScripts) {
  Deno.writeFileSync(join(Deno.args[0]!, bytecodeAsset(name)), script.createCachedData());
}
Deno.exit(0);
