import assert from "node:assert/strict";
import { isRunning, lacks, noLandlock, noMounts } from "../sandbox/support.ts";
import { callTool } from "../support/model_server.ts";
import { program } from "../support/program.ts";
import { eventually } from "../support/workspace.ts";
import { describeTree, sh } from "../workspaces/support.ts";
import { giveTo, USERS } from "./sandbox_support.ts";
import { batchProject, COMMANDS, commitAll, IN_COPIES, resultsIn, silence, specWith, taskOf } from "./batch_support.ts";

const shell = (command) => callTool("run_shell_command", { command });

/** What a task's last command printed. */
const seenBy = (it, id) => it.server.requests.findLast(({ body }) => taskOf(body) === id).body.messages.at(-1).content;

const KINDS = [
  { kind: "an overlay", env: {}, ignore: noLandlock || noMounts },
  { kind: "a copy", env: IN_COPIES, ignore: noLandlock },
];

for (const { kind, env, ignore } of KINDS) {
  Deno.test(`in ${kind}, tasks share one setup, and none finds what another left`, { ignore }, async () => {
    const look = "cat built/id code.txt; git status --short; git branch --show-current; ls . built | xargs";
    const damage = "echo x | tee code.txt built/id built/new; git checkout -qb other; mkdir left; chmod 500 left";
    await using it = await batchProject({
      env,
      ids: ["a", "b"],
      files: { ".gitignore": "built\n", "code.txt": "old\n" },
      spec: { ...COMMANDS, setup: ["mkdir built; cat /proc/sys/kernel/random/uuid > built/id; touch stamp"] },
      script: () => [shell(`${look}; (${damage}) >/dev/null`)],
    });
    await commitAll(it.work.path);
    // Git renews the time of an object that a copy borrows.
    const original = async () => (await describeTree(it.work.path)).replace(/^\.\/\.git\/objects.*\n/gm, "");
    const before = await original();

    assert.deepEqual((await it.batch("--jobs=1")).statuses, ["succeeded", "succeeded"]);

    const [a, b] = ["a", "b"].map((id) => /[\da-f-]{36}\n[^]*built: .*/.exec(seenBy(it, id))[0]);
    assert.equal(b, a);
    assert.equal(a.slice(37), "old\n?? stamp\nmain\n.: built code.txt stamp built: id");
    for (const { changes } of await it.results()) assert.deepEqual(changes, [{ path: "code.txt", kind: "modified" }]);
    assert.equal(await original(), before);
    assert.deepEqual((await it.batch()).statuses, ["skipped", "skipped"]);
  });

  Deno.test(`in ${kind}, editable installs and absolute links lead to the task's own code`, {
    ignore: ignore || lacks("python3"),
  }, async () => {
    await using it = await batchProject({
      env,
      ids: ["a"],
      files: { ".gitignore": ".venv\nnode_modules\n", "src/shop.py": "PRICE = 1\n", "node_modules/": "" },
      script: () => [shell("echo 'PRICE = 22' > src/shop.py")],
    });
    const { path } = it.work;
    const environments = [`${path}/.venv`, it.home.at("venv")];
    for (const folder of environments) {
      await sh(
        path,
        `python3 -m venv --without-pip ${folder}; cd ${folder}/lib/*/site-packages; echo ${path}/src > shop.pth`,
      );
    }
    await Deno.symlink(`${path}/src`, `${path}/node_modules/shop`);
    const check = "-c 'import shop; assert shop.PRICE == 22'";
    const commands = [`.venv/bin/python -I ${check}`, `python ${check}`, "grep 22 node_modules/shop/shop.py"];
    await it.home.write({ "task.yaml": specWith({ ...COMMANDS, verify: { commands, attempts: 1, before: "fail" } }) });
    it.environment.PATH = `${it.home.at("venv/bin")}:${it.environment.PATH}`;

    await it.batch();

    const [{ error, changes }] = await it.results();
    assert.deepEqual([error, changes], [undefined, [{ path: "src/shop.py", kind: "modified" }]]);
  });

  Deno.test(`in ${kind}, a task can reach neither another's files nor the original's`, { ignore }, async () => {
    const [written, read] = [Promise.withResolvers(), Promise.withResolvers()];
    const search = (scratch) =>
      `grep -rs 'private[-]work' ${it.out} ${scratch}; echo x > ${it.work.path}/code.txt; cat ${it.work.path}/code.txt`;
    const steps = {
      a: [
        shell("echo private-work | tee mine.txt > $TMPDIR/mine; echo in $TMPDIR"),
        (
          { messages },
        ) => (written.resolve(/in (.*)/.exec(messages.at(-1).content)[1]), read.promise.then(() => shell("true"))),
      ],
      b: [
        () => written.promise.then((scratch) => shell(`${search(scratch)}; echo searched`)),
        () => (read.resolve(), shell("true")),
      ],
    };
    await using it = await batchProject({
      env,
      ids: ["a", "b"],
      files: { "code.txt": "the original\n" },
      spec: { auto: true },
      script: (id) => steps[id],
    });

    await it.batch();

    const seen = JSON.stringify(it.server.requests.findLast(({ body }) => taskOf(body) === "b").body.messages.slice(1));
    assert.doesNotMatch(seen, /private-work|the original/);
    assert.match(seen, /\\nsearched/);
    assert.deepEqual(await it.work.contents(), { "code.txt": "the original\n" });
  });

  Deno.test(`in ${kind}, a stopped task takes its processes with it`, { ignore }, async () => {
    let pid;
    const wait = ({ messages }) => (pid = Number(/pid (\d+)/.exec(messages.at(-1).content)[1]), silence());
    const start = callTool("run_shell_command", { command: 'setsid sleep 600 >/dev/null 2>&1 & echo "pid $!"' });
    await using it = await batchProject({ env, ids: ["a"], spec: { auto: true }, script: () => [start, wait] });

    await it.stopWhen(() => pid, "SIGKILL");

    await eventually(() => !isRunning(pid), "the end of the task's process");
  });
}

Deno.test("a task in an overlay finds no daemon, mount or file of the one before, also if that was killed", {
  ignore: noLandlock || noMounts,
}, async () => {
  const look = 'echo "seen $(ls) $(grep -c " $PWD .* overlay " /proc/self/mountinfo)"';
  const leave = 'touch left; (cd /; env -i setsid sleep 600 >/dev/null 2>&1 & echo "pid $!")';
  const daemons = [];
  const afterDaemon = (command) => () => {
    daemons.push(isRunning(Number(/pid (\d+)/.exec(seenBy(it, "a"))[1])));
    return shell(command);
  };
  const steps = {
    a: [shell(`${look}; ${leave}`)],
    b: [afterDaemon(look)],
    c: [shell("touch left; kill -9 $PPID")],
    d: [shell(look)],
  };
  await using it = await batchProject({
    ids: Object.keys(steps),
    files: { "code.txt": "" },
    spec: { permission_mode: "full-access" },
    script: (id) => steps[id],
  });

  assert.deepEqual((await it.batch("--jobs=1")).statuses, ["succeeded", "succeeded", "failed", "succeeded"]);

  assert.deepEqual(["a", "b", "d"].map((id) => /seen .*/.exec(seenBy(it, id))[0]), Array(3).fill("seen code.txt 1"));
  assert.deepEqual(daemons, [false]);
  assert.match((await it.results())[2].error.message, /ended without a result \(SIGKILL/);
  assert.deepEqual(await it.work.contents(), { "code.txt": "" });
});

Deno.test("a setup that reads the row, even in a script, runs for each task", async () => {
  await using it = await batchProject({
    env: IN_COPIES,
    ids: ["a", "b"],
    files: { "outer.sh": "sh tools/inner.sh", "tools/inner.sh": 'echo "row $AGENTAO_PARAM_ID" >> row.txt' },
    spec: { ...COMMANDS, setup: ["sh outer.sh"] },
    script: () => [shell("cat row.txt")],
  });
  await it.batch("--jobs=1");
  assert.deepEqual(["a", "b"].map((id) => seenBy(it, id).match(/^row .*/gm)), [["row a"], ["row b"]]);
});

Deno.test("a shared setup that fails is each task's failure", async () => {
  await using it = await batchProject({ ids: ["a", "b"], spec: { ...COMMANDS, setup: ["echo broken; exit 3"] } });
  await it.batch();
  assert.deepEqual((await it.results()).map(({ error }) => error.type), ["setup_failed", "setup_failed"]);
});

for (const user of USERS) {
  Deno.test(`${user.name} gets an overlay, also with the results inside the checkout`, {
    ignore: user.ignore || noLandlock || noMounts,
  }, async () => {
    await using it = await batchProject({
      ids: ["a", "b"],
      files: { "build/keep": "", "code.txt": "old\n" },
      spec: { auto: true, replay: true, setup: ["cat /proc/sys/kernel/random/uuid > build/id"] },
      script: () => [shell("echo new > code.txt; echo seen $(id -u) $PWD $(ls build; cat build/id)")],
    });
    await giveTo(user.as, it.work, it.home);
    const args = ["batch", it.home.at("task.yaml"), "--params", it.home.at("rows.csv"), "--out=build/out"];

    const { code, stderr } = await it.agentao(args, { ...user.as, env: { PATH: "/usr/bin:/bin" } });

    assert.equal(code, 0, stderr);
    const [a, b] = ["a", "b"].map((id) => /seen .*/.exec(seenBy(it, id))[0]);
    assert.deepEqual([a.slice(0, -37), b], [`seen ${user.as.uid ?? Deno.uid()} ${it.work.path} id keep`, a], stderr);
    const results = Object.values(await resultsIn(it.work.at("build/out")));
    assert.deepEqual(results.map(({ replay_path }) => Deno.statSync(replay_path).isFile), [true, true]);
    assert.equal(await it.work.read("code.txt"), "old\n");
    assert.deepEqual([...Deno.readDirSync(it.home.at(".agentao/sessions/workspaces"))], []);
  });
}

for (const { kind, env, ignore } of KINDS) {
  Deno.test(`in ${kind}, a task that fills the disk does not fail the next`, {
    ignore: ignore || noMounts || Deno.uid() !== 0,
  }, async () => {
    const steps = { a: [shell("cat /dev/zero > large; true")], b: [shell("echo new > code.txt")] };
    await using it = await batchProject({
      env,
      ids: ["a", "b"],
      files: { ".gitignore": "large\n", "code.txt": "old\n" },
      spec: { auto: true },
      script: (id) => steps[id].concat(id === "a" ? [shell("echo more > code.txt; echo new > other.txt")] : []),
    });
    await commitAll(it.work.path);
    Deno.mkdirSync(it.out);
    const onSmallDisk = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=4m small "$0" && exec "$@"', it.out];
    const args = [
      "batch",
      it.home.at("task.yaml"),
      "--params",
      it.home.at("rows.csv"),
      "--out",
      it.out,
      "--json",
      "--jobs=1",
    ];

    const { stdout, stderr } = await it.agentao(args, { command: [...onSmallDisk, ...program] });

    assert.equal(JSON.parse(stdout).tasks[1].status, "succeeded", stderr);
    assert.equal(await sh(it.work.path, "git status --short --ignored"), "");
  });
}
