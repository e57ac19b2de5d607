import assert from "node:assert/strict";
import { callTool, callTools, say } from "../support/model_server.ts";
import { finished, project, withoutShellWarning } from "../support/program.ts";
import { eventually } from "../support/workspace.ts";

const ALLOW_SHELL = { allow: [{ tool: "run_shell_command" }] };

Deno.test("a run edits a file, runs a command and reports it in one envelope", async () => {
  await using p = await project({
    files: { "a.txt": "old\n" },
    replies: [
      callTool("replace", { file_path: "a.txt", old_text: "old", new_text: "new" }),
      callTool("run_shell_command", { command: "cat a.txt" }),
      say("Done: 完成"),
    ],
  });

  const { code, stdout, stderr, result } = await p.run({ prompt: "Update a.txt", sandbox: { required: false } });

  assert.equal(code, 0, stderr);
  assert.equal(stdout.trimEnd().split("\n").length, 1);
  assert.match(stdout, /完成/);
  assert.deepEqual(Object.keys(result).slice(0, 10), [
    ...["status", "session_id", "turn_id", "cwd", "model", "final_text"],
    ...["usage", "tool_calls", "finish_reason_missing", "warnings"],
  ]);
  const { status, cwd, model, final_text, usage, tool_calls, refusals } = result;
  assert.deepEqual({ status, cwd, model, final_text, usage, tool_calls, refusals }, {
    status: "ok",
    cwd: p.work.path,
    model: "test-model",
    final_text: "Done: 完成",
    usage: { prompt_tokens: 300, completion_tokens: 30, total_tokens: 330, cached_tokens: 0 },
    tool_calls: 2,
    refusals: [],
  });
  assert.match(p.server.toolResults()[1], /new/);
  assert.deepEqual(await p.work.contents(), { "a.txt": "new\n" });
  assert.match(stderr, /^ok +replace a\.txt \(.+\)\nok +run_shell_command cat a\.txt \(.+\)\n$/);
});

Deno.test("the first request of a default run is small", async () => {
  await using p = await project({ replies: [say("Hi")] });
  await p.run({ prompt: "Do the task." });
  const size = JSON.stringify(p.server.requests[0].body).length;
  assert.ok(size <= 5_400, `${size} bytes`);
});

Deno.test("text output is the answer alone, and --quiet leaves stderr empty", async () => {
  await using p = await project({ replies: [callTool("list_directory"), say("Nothing here")] });
  const { code, stdout, stderr } = await p.agentao(["run", "--prompt", "Look", "--quiet"]);
  assert.deepEqual([code, stdout, withoutShellWarning(stderr)], [0, "Nothing here\n", ""]);
});

Deno.test("a server's error is never the answer, in any format", async () => {
  await using p = await project({ replies: () => Response.json({ error: { message: "Bad key" } }, { status: 401 }) });

  const text = await p.agentao(["-p", "Hi"]);
  const json = await p.run({ prompt: "Hi" });

  assert.deepEqual([text.code, text.stdout, json.code, json.result.final_text], [1, "", 1, null]);
  assert.match(withoutShellWarning(text.stderr), /^agentao run: .*401.*Bad key/);
  assert.deepEqual([json.result.error.type, json.result.error.reason], ["runtime_error", "llm_error"]);
});

Deno.test("a call that needs approval ends the run before its allowed siblings, and names a rule that works", async () => {
  const reply = callTools(
    { ...callTool("write_file", { file_path: "a.txt", content: "a" }) },
    callTool("run_shell_command", { command: "touch b.txt" }),
  );
  await using p = await project({ replies: [{ ...reply, text: "Let me try." }, reply, say("Done")] });
  const spec = { prompt: "Go", sandbox: { required: false } };

  const { code, result } = await p.run(spec);

  assert.equal(code, 3);
  const { type, tool_name, tool_call_id, args, suggested_rule } = result.error;
  assert.deepEqual({ type, tool_name, tool_call_id, args }, {
    type: "permission_required",
    tool_name: "run_shell_command",
    tool_call_id: "call_1_1",
    args: { command: "touch b.txt" },
  });
  assert.deepEqual([result.final_text, result.partial_text, result.tool_calls], [null, "Let me try.", 0]);
  assert.deepEqual(await p.work.contents(), {});

  assert.equal((await p.run({ ...spec, permissions: { allow: [suggested_rule] } })).code, 0);
  assert.deepEqual(await p.work.contents(), { "a.txt": "a", "b.txt": "" });
});

Deno.test("a question ends an unattended run at once", async () => {
  await using p = await project({ replies: [callTool("ask_user", { question: "Which?" })] });
  const { code, result: { error, tool_calls } } = await p.run({ prompt: "Go" });
  assert.deepEqual([code, error.type, error.tool_name, error.question, tool_calls], [
    3,
    "interaction_required",
    "ask_user",
    "Which?",
    1,
  ]);
});

Deno.test("a flag wins over the spec, and may be shortened", async () => {
  await using p = await project({ replies: [callTool("list_directory")] });
  const { code, result } = await p.run({ prompt: "Go", model: "a", max_iterations: 9 }, {
    args: ["--model=b", "--max-it", "1"],
  });
  assert.deepEqual([code, result.error.type, result.model, result.tool_calls], [4, "max_iterations", "b", 1]);
});

Deno.test("help as a word gives the same page as the flag", async () => {
  await using p = await project();
  const [word, flag] = await Promise.all([p.agentao(["help", "run"]), p.agentao(["run", "--help"])]);
  assert.deepEqual(word, flag);
  assert.match(flag.stdout, /^Usage: agentao run/m);
});

Deno.test("a mistake on the command line is exit 2 with a hint, and no envelope", async () => {
  await using p = await project();
  const cases = [
    [["run", "--sepc", "x", "--format", "json"], /unknown flag --sepc; did you mean "--spec"/],
    [["rnu"], /unknown command "rnu"; did you mean "run"/],
    [["fix the bug"], /unknown command "fix the bug"; to run a task, put -p before it/],
    [["run", "--format", "xml"], /--format must be one of text, json, jsonl/],
    [["run", "--prompt"], /--prompt needs a value/],
    [["config"], /choose one of validate/],
    [["-p", ""], /-p needs a prompt/],
  ];
  for (const [args, message] of cases) {
    const { code, stdout, stderr } = await p.agentao(args);
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, message);
  }
});

Deno.test("--version and the help pages answer on stdout", async () => {
  await using p = await project();
  const { version } = JSON.parse(await Deno.readTextFile(new URL("../../deno.json", import.meta.url)));
  assert.equal((await p.agentao(["--version"])).stdout, `agentao ${version}\n`);
  assert.match((await p.agentao(["--help"])).stdout, /Commands:\n +run +Run one task/);
  assert.match((await p.agentao(["run", "-h"])).stdout, /--spec FILE/);
});

Deno.test("a spec may come on stdin, but not there and in a file at once", async () => {
  await using p = await project({ files: { "task.yaml": "prompt: From a file" }, replies: () => say("Hi") });

  assert.equal((await p.agentao(["run"], { input: "prompt: From stdin" })).code, 0);
  assert.equal((await p.agentao(["run", "--spec", "task.yaml"], { input: "" })).code, 0);
  const both = await p.agentao(["run", "--spec", "task.yaml"], { input: "prompt: From stdin" });

  assert.deepEqual(p.server.requests.map(({ body }) => body.messages[1].content.split("\n").at(-1)), [
    "From stdin",
    "From a file",
  ]);
  assert.equal(both.code, 2);
  assert.match(both.stderr, /stdin as well as --spec/);
});

Deno.test("a pipe that nobody writes to or closes holds up no run", { timeout: 60_000 }, async () => {
  await using p = await project({ files: { "task.yaml": "prompt: Go" }, replies: () => say("Hi") });
  const children = [["run", "--spec", "task.yaml"], ["run", "--prompt", "Go"], ["-p", "Go"]]
    .map((args) => p.spawn(args, { stdin: "piped" }));

  const ended = await Promise.all(children.map(finished));
  await Promise.all(children.map((child) => child.stdin.close()));

  assert.deepEqual(ended.map(({ code, stdout }) => [code, stdout]), [[0, "Hi\n"], [0, "Hi\n"], [0, "Hi\n"]]);
  assert.match(ended[2].stderr, /nothing came on stdin for 3 s/);
});

Deno.test("a spec that comes on stdin after --prompt has begun the run stops it", async () => {
  const asked = Promise.withResolvers();
  const finish = Promise.withResolvers();
  await using p = await project({ replies: () => (asked.resolve(), finish.promise) });
  const child = p.spawn(["run", "--prompt", "Go"], { stdin: "piped" });

  await asked.promise;
  await new Blob(["permission_mode: read-only"]).stream().pipeTo(child.stdin);
  const { code, stderr } = await finished(child);
  finish.resolve(say("Hi"));

  assert.equal(code, 2);
  assert.match(stderr, /after the run had begun. To wait for it, add --spec \/dev\/stdin/);
});

Deno.test("-p appends piped input, and its prompt may start with a dash", async () => {
  await using p = await project({ replies: [say("Hi")] });
  assert.equal((await p.agentao(["-p", "-x"], { input: " a log \n" })).code, 0);
  assert.match(p.server.requests[0].body.messages[1].content, /<\/system-reminder>\n-x\na log$/);
});

Deno.test("every byte of a large answer reaches a reader that starts late", async () => {
  const answer = "x".repeat(1_000_000);
  await using p = await project({ replies: [say(answer)] });
  const child = p.spawn(["run", "--prompt", "Go"]);
  const reader = child.stdout.getReader();

  // Once the first bytes are here, the program has filled the pipe and waits for us.
  let size = (await reader.read()).value.length;
  await p.agentao(["--version"]);
  for (let next = await reader.read(); !next.done; next = await reader.read()) size += next.value.length;
  await child.stderr.cancel();

  assert.deepEqual([(await child.status).code, size], [0, answer.length + 1]);
});

Deno.test("a reader that leaves early ends the run without a stack trace", async () => {
  await using p = await project({ replies: [say("x".repeat(1_000_000))] });
  const child = p.spawn(["run", "--prompt", "Go"]);
  await child.stdout.cancel();
  assert.deepEqual([withoutShellWarning(await new Response(child.stderr).text()), (await child.status).code], ["", 0]);
});

for (const signal of ["SIGTERM", "SIGINT"]) {
  Deno.test(`${signal} during a command or a silent request still gives the result, and exit 130`, async () => {
    const silent = () => new Promise(() => {});
    const command = callTool("run_shell_command", { command: "touch started; sleep 300" });
    await using p = await project({
      files: { "task.json": JSON.stringify({ prompt: "Go", permissions: ALLOW_SHELL, sandbox: { required: false } }) },
      replies: [signal === "SIGTERM" ? command : silent],
    });
    const child = p.spawn(["run", "--spec", "task.json", "--format", "jsonl"]);
    await eventually(async () =>
      signal === "SIGTERM" ? "started" in await p.work.contents() : p.server.requests.length > 0
    );

    child.kill(signal);
    const { code, stdout } = await finished(child);

    const { type, result } = JSON.parse(stdout.trimEnd().split("\n").at(-1));
    assert.deepEqual([code, type, result.error], [130, "result", {
      type: "interrupted",
      message: `Interrupted by ${signal}`,
    }]);
  });
}

Deno.test("the model's text cannot become a workflow command or a terminal escape in a log", async () => {
  const hostile = "::set-output name=a::b\n  ::error::c ##[error]d \x1b[2J";
  const replies = [callTool("glob", { pattern: hostile }), say(hostile)];
  await using p = await project({ replies: [...replies, ...replies, ...replies] });

  const plain = await p.agentao(["-p", "Go"]);
  const inActions = await p.agentao(["-p", "Go"], { env: { GITHUB_ACTIONS: "true" } });
  const json = await p.run({ prompt: "Go" });

  assert.equal(plain.stdout, `${hostile}\n`);
  for (const log of [plain.stderr, inActions.stdout, json.stdout]) assert.doesNotMatch(log, /^\s*::|##\[/m);
  assert.ok(!plain.stderr.includes("\x1b"));
  assert.equal(json.result.final_text, hostile);
});

Deno.test("a run works without a home, and warns of what it could not save", async () => {
  await using p = await project({ replies: [say("Hi")], env: { HOME: undefined } });
  const { code, result } = await p.run({ prompt: "Go" });
  assert.equal(code, 0);
  assert.match(withoutShellWarning(result.warnings).join("\n"), /^.*session could not be saved.*HOME.*$/);
});

Deno.test("setup runs first with the parameters as variables, and its failure stops the run", async () => {
  await using p = await project({ replies: [say("Hi")] });
  const spec = {
    prompt: "Go",
    parameters: [{ name: "who" }],
    sandbox: { required: false },
    permission_mode: "read-only",
  };
  const args = ["--param", "who=$(touch injected)"];

  const passed = await p.run({ ...spec, setup: ['echo "$AGENTAO_PARAM_WHO" > who.txt'] }, { args });
  const failed = await p.run({ ...spec, setup: ["echo broken; exit 7", "touch later"] }, { args });

  assert.deepEqual([passed.code, failed.code, p.server.requests.length], [0, 1, 1]);
  assert.deepEqual(failed.result.error, {
    type: "setup_failed",
    message: 'The setup command "echo broken; exit 7" exited with 7\nbroken',
  });
  assert.deepEqual(await p.work.contents(), { "who.txt": "$(touch injected)\n" });
});

Deno.test("a signal while the spec is still being read gives the result, and exit 130", async () => {
  await using p = await project();
  await new Deno.Command("mkfifo", { args: [p.home.at("spec")] }).output();
  const child = p.spawn(["run", "--spec", p.home.at("spec"), "--format", "jsonl"]);
  // This returns once the program has opened the other end.
  using _writer = await Deno.open(p.home.at("spec"), { write: true });

  child.kill("SIGTERM");

  const { code, stdout } = await finished(child);
  assert.deepEqual([code, JSON.parse(stdout).result.error.type], [130, "interrupted"]);
});

Deno.test("a signal ends a run whose reader has stopped reading", async () => {
  await using p = await project({ replies: [say("word ".repeat(200_000))] });
  const child = p.spawn(["run", "--prompt", "Go"], { stderr: "null" });
  const reader = child.stdout.getReader();
  await reader.read();

  child.kill("SIGTERM");

  assert.equal((await child.status).code, 130);
  await reader.cancel();
});
