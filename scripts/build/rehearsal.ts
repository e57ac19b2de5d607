// Usage: rehearsal FOLDER. Does a typical task against a scripted server, and writes the bytecode of all that it used.
import { join } from "node:path";
import { bytecodeOf } from "./layout.ts";
import { loadedScripts, loadProgram } from "./script_loader.ts";

const SPEC = `prompt: Rehearse
permissions: {allow: [{tool: run_shell_command}]}
sandbox: {required: false}
max_iterations: 9
`;

const STEPS = [
  ["search_file_content", { pattern: "a" }],
  ["read_file", { file_path: "a.txt" }],
  ["run_shell_command", { command: `echo 'a' | cat >&2 && echo "$PWD"` }],
  ["replace", { file_path: "a.txt", old_text: "a", new_text: "b" }],
] as const;

let requests = 0;
const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => {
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
Deno.writeTextFileSync(join("work", "a.txt"), "a\n");
Deno.writeTextFileSync("task.yaml", SPEC);
const variables = {
  OPENAI_BASE_URL: `http://127.0.0.1:${server.addr.port}`,
  OPENAI_API_KEY: "rehearsal-key",
  OPENAI_MODEL: "scripted",
};
for (const [name, value] of Object.entries({ HOME: home, ...variables })) Deno.env.set(name, value);

// A managed policy may refuse the task. The bytecode is then of less use, and no less right.
await loadProgram().main(["run", "--spec", "task.yaml", "--cwd", "work", "--format", "json"]);
for (const [name, { script }] of loadedScripts) {
  Deno.writeFileSync(join(Deno.args[0]!, bytecodeOf(name)), script.createCachedData());
}
Deno.exit(0);
