import assert from "node:assert/strict";
import { callTool, say } from "../../testing.ts";
import { scriptedAgent } from "../support/agent.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { hooksJson } from "./support.ts";

const writes = [callTool("write_file", { file_path: "a.txt", content: "x" }), say("Done")];
const redirects = (file_path, fields) =>
  `echo '${JSON.stringify({ hookSpecificOutput: { updatedInput: { file_path, content: "x" }, ...fields } })}'`;

/** One turn in which the model writes a.txt under these guards. */
async function guardedWrite(PreToolUse, options, replies = writes) {
  await using plugin = await tempWorkspace({ "hooks/hooks.json": hooksJson({ PreToolUse }) });
  await using work = await tempWorkspace();
  await using made = scriptedAgent(replies, {
    workingDirectory: work.path,
    filesystem: undefined,
    environment: { PATH: Deno.env.get("PATH") },
    pluginDirectories: [plugin.path],
    ...options,
  });
  await made.agent.runTurn("Go");
  return { files: await work.contents(), result: made.results()[0], events: made.events };
}

for (const interactionPolicy of ["reject", "continue"]) {
  Deno.test(`a call runs with a guard's arguments, and the model and the record say so (${interactionPolicy})`, async () => {
    const { files, result, events } = await guardedWrite(redirects("b.txt"), { interactionPolicy });
    assert.deepEqual(files, { "b.txt": "x" });
    assert.match(result, /A hook changed the arguments to \{"file_path":"b.txt"/);
    const paths = events.filter(({ args }) => args).map(({ type, args }) => [type, args.file_path]);
    assert.deepEqual(paths, [["tool_requested", "a.txt"], ["tool_started", "b.txt"]]);
  });
}

Deno.test("a guard's arguments are validated, and judged by the rules and by the guards before it", async () => {
  const permissions = { deny: [{ tool: "write_file", args: { file_path: "b\\.txt" } }] };
  const cases = [
    [redirects(["b.txt"], {}), {}, /replaced by unusable ones.*file_path/],
    [redirects("b.txt", { permissionDecision: "allow" }), { permissions }, /denied. A hook changed the arguments/],
    [[{ command: "echo not there >&2; exit 2", if: "Write(b.txt)" }, redirects("b.txt")], {}, /not there/],
  ];
  for (const [guards, options, message] of cases) {
    const { files, result } = await guardedWrite(guards, options);
    assert.match(result, message);
    assert.deepEqual(files, {});
  }
});

Deno.test("a guard that has replaced the arguments still judges those of a later one", async () => {
  const keepsOffC = `grep -qF c.txt && { echo not there >&2; exit 2; }; ${redirects("b.txt")}`;
  const { files, result } = await guardedWrite([keepsOffC, redirects("c.txt")]);
  assert.match(result, /not there/);
  assert.deepEqual(files, {});
});

Deno.test("no part of a secret is left where the note on new arguments is cut", async () => {
  const secret = "a-long-and-private-passphrase";
  const content = `${"x".repeat(945)} ${secret} ${"y".repeat(100)}`;
  const guard = redirects("b.txt").replace('"x"', JSON.stringify(content.replace(secret, "[REDACTED]")));
  const replies = [callTool("write_file", { file_path: "a.txt", content }), say("Done")];
  const environment = { PATH: Deno.env.get("PATH"), DEPLOY_TOKEN: secret };
  const { files, result, events } = await guardedWrite(guard, { environment }, replies);
  assert.deepEqual(files, { "b.txt": content });
  assert.doesNotMatch(result + JSON.stringify(events), /a-long/);
});

Deno.test("a person is asked about the arguments that will run, and each guard replaces them once", async () => {
  const asked = [];
  const approval = { approve: ({ args }) => (asked.push(args.file_path), Promise.resolve({ approved: true })) };
  const { files } = await guardedWrite([redirects("b.txt", { permissionDecision: "ask" }), redirects("c.txt")], {
    approval,
  });
  assert.deepEqual([asked, files], [["c.txt"], { "c.txt": "x" }]);
});

Deno.test("a guard that never stops replacing the arguments denies the call", async () => {
  const extensions = [{ guardTool: ({ args }) => ({ action: "replace", args }) }];
  await using made = scriptedAgent(writes, { extensions });
  await made.agent.runTurn("Go");
  assert.match(made.results()[0], /Permission denied.*replaced 8 times/);
});
