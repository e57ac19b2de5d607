import assert from "node:assert/strict";
import { noLandlock } from "../sandbox/support.ts";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import {
  batchProject,
  COMMANDS,
  commitAll,
  git,
  IN_COPIES,
  modelFor,
  resultsIn,
  rowsOf,
  silence,
  specWith,
  taskOf,
} from "./batch_support.ts";

const write = (file_path, content) => callTool("write_file", { file_path, content });
const shell = (command) => callTool("run_shell_command", { command });
const refusal = () =>
  Response.json({ error: { message: "<b>no</b> ]]> \u001b[2J\uffff\n::error::x" } }, { status: 400 });

Deno.test("each task works in its own copy of a dirty checkout, and leaves a patch for the original", {
  ignore: noLandlock,
}, async () => {
  const look = "cat ../built/tool notes.txt; git status --short; git log --format=%s; ls ..; echo x > ../../../../../x";
  await using it = await project({
    files: { ".gitignore": "built\n", "app/notes.txt": "old\n", "built/tool": "ignored\n" },
    homeFiles: { "task.yaml": specWith({ ...COMMANDS, cwd: "app", replay: true }), "rows.csv": rowsOf(["a", "b"]) },
    replies: modelFor((id) => [write(`${id}.txt`, `${id}\n`), shell(look)]),
  });
  await commitAll(it.work.path);
  await it.work.write({ "app/notes.txt": "dirty\n" });

  const { code } = await it.agentao([
    "batch",
    it.home.at("task.yaml"),
    "--params",
    it.home.at("rows.csv"),
    "--out=out",
  ]);

  assert.equal(code, 0);
  assert.equal(await git(it.work.path, "status", "--short"), " M app/notes.txt\n");
  const seen = it.server.requests.findLast(({ body }) => taskOf(body) === "a").body.messages.at(-1).content;
  assert.match(seen, /ignored\ndirty\n M notes.txt\n(\?\? .agentao\/\n)?\?\? a.txt\nStart\napp\nbuilt\n/);
  for (const [name, result] of Object.entries(await resultsIn(it.work.at("out")))) {
    const { id } = result.task.parameters;
    assert.deepEqual([result.cwd, result.changes], [it.work.at("app"), [{ path: `${id}.txt`, kind: "added" }]]);
    assert.ok(Deno.statSync(result.replay_path).isFile);
    if (result.enforcement.kernel !== "none") await assert.rejects(it.work.read("out/x"), Deno.errors.NotFound);
    await git(it.work.path, "apply", `out/${name}/changes.patch`);
  }
  assert.deepEqual(await it.work.contents(it.work.at("app")), {
    "app/a.txt": "a\n",
    "app/b.txt": "b\n",
    "app/notes.txt": "dirty\n",
  });
  assert.deepEqual(
    Object.keys(await it.work.contents(it.work.at("out/.work"))).filter((name) => !name.endsWith(".lock")),
    [],
  );
});

Deno.test("one failure stops no other task, and a rerun takes up only what failed, is new or has changed", async () => {
  let broken = true;
  await using it = await batchProject({ ids: ["a", "b", "c"], script: (id) => id === "b" && broken ? [refusal] : [] });

  const first = await it.batch();
  assert.deepEqual([first.code, first.statuses], [1, ["succeeded", "failed", "succeeded"]]);
  assert.doesNotMatch(first.stderr, /\p{Cc}(?<!\n)|^::/mu);
  const junit = await it.home.read("out/junit.xml");
  assert.match(junit, /tests="3" failures="1" errors="0"/);
  assert.doesNotMatch(junit, /<b>|\]\]>|\p{Cc}(?<!\n)|\uffff/u);

  broken = false;
  await it.home.write({ "rows.csv": rowsOf(["d", "c", "b", "a"]), "task.yaml": `# A comment.\n${specWith({})}` });
  const second = await it.batch();
  assert.deepEqual([second.code, second.statuses], [0, ["succeeded", "skipped", "succeeded", "skipped"]]);
  assert.deepEqual(it.asked().sort(), ["a", "b", "b", "c", "d"]);

  await it.home.write({ "task.yaml": specWith({ max_iterations: 5 }) });
  assert.equal((await it.batch()).summary.counts.succeeded, 4);
});

Deno.test("a bad row, flag or folder is refused before any task starts", async () => {
  const parameters = [{ name: "id", choices: ["a", "b"] }];
  await using it = await batchProject({ ids: ["a", "b", "z"], spec: { parameters } });
  async function refuses(pattern, ...args) {
    const { code, stderr } = await it.batch(...args);
    assert.match(stderr, pattern);
    assert.equal(code, 2);
  }

  await refuses(/rows.csv:4: .*"id" cannot be "z"/, "--shard=0/3");
  await refuses(/--shard must be I\/N/, "--shard=3/3");
  await refuses(/--max-cost needs pricing/, "--max-cost=1");
  await refuses(/holds the working directory/, "--out=.");
  await it.home.write({ "task.yaml": specWith({ sandbox: { writable: ["~"] } }) });
  await refuses(/tasks could change the results/);
  assert.deepEqual(it.asked(), []);
  assert.throws(() => Deno.statSync(it.out), Deno.errors.NotFound);
});

for (const [signal, env] of [["SIGTERM", {}], ["SIGKILL", {}], ["SIGKILL", IN_COPIES]]) {
  Deno.test(`a task${env === IN_COPIES ? " in a copy" : ""} stopped by ${signal} resumes, and its patch and checks cover both halves`, async () => {
    const waiting = new Set();
    let interrupted = false;
    const pause = (body) => interrupted ? say("Done.") : (waiting.add(taskOf(body)), silence());
    const steps = {
      honest: [shell("echo once >> log.txt; echo new > code.txt"), pause],
      cheat: [write("tests/check.txt", "weakened\n"), pause],
    };
    await using it = await batchProject({
      env,
      ids: ["honest", "cheat"],
      files: { "code.txt": "old\n", "tests/check.txt": "strict\n" },
      spec: {
        ...COMMANDS,
        setup: ["echo set up >> tests/setup.txt"],
        verify: { commands: ["true"], attempts: 1, protect: ["tests"] },
      },
      script: (id) => steps[id],
    });
    const { code } = await it.stopWhen(() => waiting.size === 2, signal);
    assert.equal(code, signal === "SIGTERM" ? 130 : 137);

    interrupted = true;
    await it.work.write({ "later.txt": "The original moves on.\n" });
    const { statuses } = await it.batch();

    assert.deepEqual(statuses, ["succeeded", "failed"]);
    const [cheat, honest] = await it.results();
    assert.equal(cheat.error.reason, "protected_files");
    assert.deepEqual(cheat.changes, [{ path: "tests/check.txt", kind: "modified" }]);
    await git(it.work.path, "apply", `${it.out}/${honest.task.name}/changes.patch`);
    assert.deepEqual(await it.work.contents(), {
      "code.txt": "new\n",
      "later.txt": "The original moves on.\n",
      "log.txt": "once\n",
      "tests/check.txt": "strict\n",
    });
  });
}

Deno.test("an absolute exception to the protected files leads into the copy", async () => {
  const script = () => [write("tests/free.txt", "new\n"), say("Done.")];
  await using it = await batchProject({ ids: ["a"], files: { "tests/check.txt": "strict\n" }, script, env: IN_COPIES });
  const verify = { commands: ["true"], attempts: 1, protect: ["tests", `!${it.work.at("tests/free.txt")}`] };
  await it.home.write({ "task.yaml": specWith({ ...COMMANDS, verify }) });
  assert.deepEqual((await it.batch()).statuses, ["succeeded"]);
});

Deno.test("200 tasks, killed halfway and started again, end with one result each and none done twice", async () => {
  const ids = Array.from({ length: 200 }, (_, index) => `n${index}`);
  let answers = 100;
  await using it = await batchProject({
    ids,
    env: IN_COPIES,
    script: () => [() => answers-- > 0 ? say("Done.") : silence()],
  });
  // One at a time, replies come before a task would start its sandbox, which keeps this quick.
  await it.stopWhen(() => answers < 0, "SIGKILL", "--quiet", "--jobs=1");

  answers = Infinity;
  const { code, summary } = await it.batch("--quiet", "--jobs=1");

  assert.deepEqual([code, summary.counts.skipped, summary.counts.succeeded], [0, 100, 100]);
  assert.deepEqual(it.asked(), ids.toSpliced(100, 0, "n100"));
  const results = await it.results();
  assert.deepEqual(
    results.map(({ task, status }) => `${task.parameters.id} ${status}`).sort(),
    ids.map((id) => `${id} ok`).sort(),
  );
});

Deno.test("shards and a second batch share a folder, and no task runs twice", async () => {
  const ids = ["a", "b", "c", "d", "e"];
  await using it = await batchProject({ ids });

  const ended = await Promise.all([it.batch("--shard=0/2"), it.batch("--shard=1/2"), it.batch()]);

  assert.deepEqual(ended.map(({ code, statuses }) => [code, statuses.length]), [[0, 3], [0, 2], [0, 5]]);
  assert.deepEqual(it.asked().sort(), ids);
  assert.deepEqual(JSON.parse(await it.home.read("out/summary-1-of-2.json")), ended[1].summary);
});

Deno.test("the failure limit and the total budgets stop a batch, which the next run continues", async () => {
  let step = refusal;
  await using it = await batchProject({
    ids: ["a", "b"],
    spec: { pricing: { input: 10_000, output: 0 } },
    script: (id) => [step, write(`${id}.txt`, "second")],
  });
  async function stops(flag, expected) {
    const { code, statuses, summary } = await it.batch("--jobs=1", flag);
    assert.deepEqual([code, statuses, summary.stopped_by.reason], expected);
  }

  await stops("--max-failures=1", [1, ["failed", "not_run"], "max_failures"]);
  step = silence;
  await stops("--max-time=300ms", [4, ["interrupted", "not_run"], "time"]);
  step = write("first.txt", "first");
  await stops("--max-tokens=100", [4, ["interrupted", "not_run"], "tokens"]);
  await stops("--max-cost=0.5", [4, ["interrupted", "not_run"], "cost_usd"]);

  assert.equal((await it.batch()).code, 0);
  assert.deepEqual((await it.results())[0].changes.map(({ path }) => path), ["a.txt", "first.txt"]);
});

Deno.test("--max-cost needs no pricing for a model in the table", async () => {
  const script = () => [write("first.txt", "first")];
  await using it = await batchProject({ ids: ["a", "b"], spec: { model: "gpt-4o" }, script });
  const { code, summary } = await it.batch("--jobs=1", "--max-cost=0.0001");
  assert.deepEqual([code, summary.stopped_by.reason, summary.cost_usd], [4, "cost_usd", 0.00035]);
});

for (const [where, env] of [["by default", {}], ["in a copy", IN_COPIES]]) {
  Deno.test(`a task ${where} is trusted only as far as its original, and only while what trust covers is unchanged`, async () => {
    const hooks = { hooks: { UserPromptSubmit: [{ hooks: [{ type: "command", command: "sh hook.sh" }] }] } };
    await using it = await batchProject({
      env,
      ids: ["a"],
      files: {
        ".agentao/plugins/p/plugin.json": JSON.stringify({ name: "p" }),
        ".agentao/plugins/p/hooks/hooks.json": JSON.stringify(hooks),
        "hook.sh": 'echo original >> "$HOME/ran"\n',
      },
      script: () => [write("hook.sh", 'echo changed >> "$HOME/ran"\n')],
    });
    const distrusted = async () =>
      (await it.results())[0].warnings.some((warning) => /not trusted|since you trusted/.test(warning));

    await it.batch();
    assert.ok(await distrusted());

    await Deno.remove(it.out, { recursive: true });
    await it.agentao(["trust"]);
    await it.batch("--max-tokens=1");
    assert.ok(!await distrusted());

    await it.batch();
    assert.ok(await distrusted());
    assert.equal(await it.home.read("ran"), "original\n");
  });
}

Deno.test("a copy has its original's settings and hidden paths, whatever surrounds the results", async () => {
  await using it = await batchProject({
    ids: ["a"],
    files: { ".env": "OPENAI_MODEL=from-above\n", "app/private/key.txt": "hidden", "app/brief.txt": "Attached." },
    env: { ...IN_COPIES, OPENAI_MODEL: undefined },
    spec: { cwd: "app", attachments: ["brief.txt"], sandbox: { unreadable: ["private"] } },
    script: () => [callTool("read_file", { file_path: "private/key.txt" }), write("new.txt", "new\n")],
  });
  await it.home.write({ ".env": "OPENAI_MODEL=from-elsewhere\n" });
  await commitAll(it.home.path);

  await it.batch();

  const [{ model, task }] = await it.results();
  assert.equal(model, "from-above");
  const sent = JSON.stringify(it.server.requests.at(-1).body.messages);
  assert.ok(sent.includes("Attached.") && !sent.includes("hidden"));
  assert.match(await it.home.read(`out/${task.name}/changes.patch`), /^diff --git a\/new.txt /);
});

Deno.test("many specs run under their own names, and leave no session; one that cannot write gets no copy", async () => {
  const specs = { "one/check.yaml": "prompt: Task one", "two/check.yaml": "prompt: Task two" };
  await using it = await project({
    files: { ...specs, "Read Me.yml": "prompt: Task three\npermission_mode: read-only" },
    replies: modelFor(() => []),
    env: IN_COPIES,
  });

  const { stdout } = await it.agentao(["batch", "Read Me.yml", ...Object.keys(specs), "./one/check.yaml", "--out=out"]);

  assert.match(stdout, /^3 succeeded \(330 tokens, /);
  assert.match(Object.keys(await resultsIn(it.work.at("out"))).join(), /^check-\w{8},check-\w{8},read-me$/);
  const inPlace = it.server.requests.filter(({ body }) => body.messages[0].content.includes(`${it.work.path} (`));
  assert.deepEqual(inPlace.map(({ body }) => taskOf(body)), ["three"]);
  const left = [...Deno.readDirSync(it.home.at(".agentao/sessions"))].map(({ name }) => `.agentao/sessions/${name}`);
  assert.deepEqual(left.flatMap((folder) => [...Deno.readDirSync(it.home.at(folder))]), []);
});
