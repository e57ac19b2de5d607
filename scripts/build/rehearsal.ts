// Usage: rehearsal FOLDER. Runs typical tasks against a scripted model, then writes each loaded script's bytecode to
// FOLDER. V8 compiles a function on its first call, so the bytecode covers only what the tasks have run.
import { join } from "node:path";
import { unlessFailing } from "../../src/os/files.ts";
import { bytecodeAsset } from "./layout.ts";
import { loadedScripts, loadProgram } from "./script_loader.ts";

const SPEC = `prompt: Rehearse
permissions: {allow: [{tool: run_shell_command}]}
sandbox: {required: false}
max_iterations: 9
`;

const PROVED_SPEC = `${SPEC}setup: ["true"]
verify: {commands: [grep pear a.txt], before: fail, protect: ["tests/**"]}
`;

/** Each tool call, with its arguments and a text that its result has if it worked. */
const STEPS = [
  ["search_file_content", { pattern: "a" }, "apple"],
  ["read_file", { file_path: "a.txt" }, "apple"],
  ["replace", { file_path: "a.txt", old_text: "apple", new_text: "pear" }, "a.txt"],
  ["run_shell_command", { command: `cat 'a.txt' | tee b.txt >&2 && echo "$PWD"` }, "pear"],
  ["run_shell_command", { command: "cat b.txt" }, "pear"],
] as const;

let toolResults: string[] = [];
const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
  const { messages }: { messages: { role: string; content: string }[] } = await request.json();
  toolResults = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  const [name, args] = STEPS[toolResults.length] ?? [];
  const call = { index: 0, id: `call_${toolResults.length}`, function: { name, arguments: JSON.stringify(args) } };
  const choice = { delta: name ? { tool_calls: [call] } : { content: "Done" }, finish_reason: "stop" };
  const chunk = { choices: [choice], usage: { prompt_tokens: 1, completion_tokens: 1 } };
  return new Response(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`, {
    headers: { "content-type": "text/event-stream" },
  });
});

const variables = {
  HOME: Deno.cwd(),
  OPENAI_BASE_URL: `http://127.0.0.1:${server.addr.port}`,
  OPENAI_API_KEY: "rehearsal-key",
  OPENAI_MODEL: "scripted",
};
for (const [name, value] of Object.entries(variables)) Deno.env.set(name, value);

const program = loadProgram();
const recorded = new Set<string>();

/** A script's bytecode is taken after the first task that loads it, so that a plain run loads no more than it needs. */
async function rehearse(folder: string, spec: string, flags: readonly string[] = []): Promise<void> {
  Deno.writeTextFileSync("task.yaml", spec);
  const exitCode = await program.main(["run", "--spec", "task.yaml", "--cwd", folder, "--format", "json", ...flags]);
  if (exitCode !== 0) Deno.exit(exitCode);
  for (const [index, [name, , expected]] of STEPS.entries()) {
    if (toolResults[index]?.includes(expected)) continue;
    console.error(`The result of ${name} lacks "${expected}": ${toolResults[index]}`);
    Deno.exit(1);
  }
  for (const [name, script] of loadedScripts) {
    if (!recorded.has(name)) Deno.writeFileSync(join(Deno.args[0]!, bytecodeAsset(name)), script.createCachedData());
    recorded.add(name);
  }
}

/** Without git it is a plain folder, and the code for repositories gets no bytecode. */
function makeRepository(cwd: string): string {
  Deno.mkdirSync(cwd);
  Deno.writeTextFileSync(join(cwd, "a.txt"), "apple\n");
  const identity = ["-c", "user.name=Rehearsal", "-c", "user.email=rehearsal@example.invalid"];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "--message=Start"]]) {
    unlessFailing(() => new Deno.Command("git", { args, cwd }).outputSync());
  }
  return cwd;
}

await rehearse(makeRepository("plain"), SPEC);
await rehearse(makeRepository("proved"), PROVED_SPEC, ["--out", "result"]);
Deno.exit(0);
