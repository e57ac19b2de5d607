import assert from "node:assert/strict";
import { createSandbox } from "../../src/sandbox/sandbox.ts";
import { eventually, tempWorkspace } from "../support/workspace.ts";
import { isRunning, lacks, landlockAbi, noLandlock, PATH, sandboxed } from "./support.ts";

const namesIn = (folder) => [...Deno.readDirSync(folder.path)].map(({ name }) => name);
const confined = { ignore: noLandlock };

Deno.test("enforcement is reported without making anything", { ignore: landlockAbi < 6 }, async () => {
  await using scene = await sandboxed({ mode: "read-only", commands: "none", env: { AGENTAO_KERNEL_SANDBOX: "" } });
  const { tempDirectory } = scene.sandbox;
  assert.deepEqual(await scene.sandbox.enforcement(), {
    mode: "read-only",
    deno: ["--allow-read", `--allow-write=${tempDirectory}`, `--allow-run=${tempDirectory.replace(/tmp$/, "rg")}`],
    kernel: "landlock",
    network: "off",
    gaps: [],
  });
  assert.deepEqual(namesIn(scene.temp), []);
});

Deno.test("closing during the warm-up leaves nothing behind", async () => {
  await using scene = await sandboxed();
  scene.sandbox.warmUp();
  await eventually(() => namesIn(scene.temp).length > 0);
  await scene.sandbox.close();
  assert.deepEqual([namesIn(scene.temp), scene.warnings], [[], []]);
});

Deno.test("commands get no secret-shaped variable unless it is named, and no pager or editor", async () => {
  const env = { NPM_TOKEN: "n", DEPLOY_KEY: "d", PLAIN: "p", GIT_PAGER: "less", LD_LIBRARY_PATH: "/opt/lib" };
  await using scene = await sandboxed({ env, settings: { env: ["NPM_TOKEN"] } });
  const command = 'echo "$NPM_TOKEN,$DEPLOY_KEY,$PLAIN,$GIT_PAGER,$LD_LIBRARY_PATH,$ADDED"';
  assert.equal((await scene.run(command, { env: { ADDED: "a" } })).stdout, "n,,p,cat,/opt/lib,a\n");
  await scene.sandbox.reconfigure({ mode: "full-access", commands: "allowed" });
  assert.equal((await scene.run(command)).stdout, "n,d,p,cat,/opt/lib,\n");
});

Deno.test("caches move to the temp folder, but what is installed in them is still found", async () => {
  const homeFiles = { ".cache/ms-playwright/browser": "", ".cache/deno/": "" };
  await using scene = await sandboxed({ homeFiles, env: { DENO_DIR: "/own" } });
  const { stdout } = await scene.run('echo "$XDG_CACHE_HOME,$PLAYWRIGHT_BROWSERS_PATH,$DENO_DIR,$COREPACK_HOME"');
  const moved = `${scene.sandbox.tempDirectory}/cache/xdg`;
  assert.equal(stdout, `${moved},${scene.home.at(".cache/ms-playwright")},/own,\n`);
});

Deno.test("Python leaves no caches in the workspace", { ignore: lacks("python3") }, async () => {
  await using scene = await sandboxed({ files: { "a.py": "" } });
  assert.equal((await scene.run("python3 -c 'import a'")).exitCode, 0);
  assert.deepEqual(namesIn(scene.work), ["a.py"]);
});

Deno.test(
  "with no supervisor, a file's mode and times are kept in modes that only read, and elsewhere the gaps say so",
  confined,
  async () => {
    await using scene = await sandboxed({
      mode: "read-only",
      files: { a: "" },
      prepare: "chmod 644 a; touch -d @5 a",
      env: { AGENTAO_KERNEL_SANDBOX: "no-namespaces,no-supervisor" },
    });
    const attempts = ["chmod 755 a", "chgrp $(id -g) a", "touch -d @9 a", "touch a"];
    const attributes = () => scene.run("stat -c '%a %Y' a").then(({ stdout }) => stdout);
    const gapOf = async (sandbox) =>
      (await sandbox.enforcement()).gaps.find((gap) => gap.includes("mode, owner and times"));
    for (const mode of ["read-only", "plan"]) {
      await scene.sandbox.reconfigure({ mode, commands: "allowed" });
      for (const attempt of attempts) {
        assert.match(
          (await scene.run(attempt)).notes.join(),
          new RegExp(`in ${mode} mode, commands`),
          attempt,
        );
      }
      await scene.run("touch - 1<a");
      assert.deepEqual([await attributes(), await gapOf(scene.sandbox)], ["644 5\n", undefined]);
      assert.equal((await scene.run("touch $TMPDIR/new && cp a $TMPDIR/copy")).exitCode, 0);
    }

    const verifier = scene.sandbox.derive({ mode: "plan", settings: {} });
    const built = await verifier.shell.run({ command: "chmod +x $TMPDIR/new", cwd: "/" }).finally(() =>
      verifier.close()
    );
    assert.equal(built.exitCode, 0);
    assert.match(await gapOf(scene.sandbox), /^Setup and verify commands can/);

    await scene.sandbox.reconfigure({ mode: "workspace-write", commands: "allowed" });
    assert.equal((await scene.run(attempts.slice(0, 3).join(" && "))).exitCode, 0);
    assert.equal(await attributes(), "755 9\n");
    assert.match(await gapOf(scene.sandbox), /^Commands can/);
  },
);

Deno.test("a background job lives from one command to the next, and ends with the sandbox", async () => {
  await using scene = await sandboxed();
  const printer = (await scene.run("yes >&2 & echo $!")).stdout;
  const { pid, logPath } = await scene.sandbox.shell.runBackground({ command: "echo up; sleep 600", cwd: "/" });
  await eventually(async () => await Deno.readTextFile(logPath) === "up\n");
  assert.deepEqual([printer, pid].map(isRunning), [true, true]);
  await scene.sandbox.close();
  assert.deepEqual([printer, pid].map(isRunning), [false, false]);
  assert.deepEqual(namesIn(scene.temp), []);
  await assert.rejects(scene.run("true"), /closed/);
});

for (const hold of ["", "abi=1"]) {
  Deno.test(`closing ends a sandbox's own daemons and no other's ${hold}`.trim(), confined, async () => {
    await using one = await sandboxed({ env: { AGENTAO_KERNEL_SANDBOX: hold } });
    await using other = await sandboxed({ env: { AGENTAO_KERNEL_SANDBOX: hold } });
    const command = "(setsid sh -c 'echo $$; exec sleep 600 >&- 2>&-' &) | cat";
    const daemons = [(await one.run(command)).stdout, (await other.run(command)).stdout];
    await one.sandbox.close();
    assert.deepEqual(daemons.map(isRunning), [false, true]);
  });
}

Deno.test("aborting a command ends its group, and the cell goes on", async () => {
  await using scene = await sandboxed();
  const controller = new AbortController();
  let pid;
  const onOutput = (text) => (pid = text, controller.abort(new Error("enough")));
  await assert.rejects(scene.run("sleep 600 & echo $!; wait", { onOutput, signal: controller.signal }), /enough/);
  assert.deepEqual([isRunning(pid), (await scene.run("echo on")).stdout], [false, "on\n"]);
});

Deno.test("closing settles a command that is still running or only about to", async () => {
  await using scene = await sandboxed();
  const { promise: started, resolve } = Promise.withResolvers();
  const running = assert.rejects(scene.run("echo $$; sleep 600", { onOutput: resolve }));
  const pid = await started;
  const next = assert.rejects(scene.run("sleep 600"));
  await Promise.all([scene.sandbox.close(), running, next]);
  assert.equal(isRunning(pid), false);
});

Deno.test(
  "a failure that the sandbox caused says so, and only the operator is told the setting, once",
  confined,
  async () => {
    await using scene = await sandboxed({ homeFiles: { ".aws/config": "x", "notes/b": "" }, env: { DEPLOY_KEY: "d" } });
    const expected = {
      "touch ~/notes/a": /cannot write to/,
      "echo x >~/notes/b": /cannot write to/,
      "cat ~/.aws/config": /is hidden/,
      "echo x >/dev/tcp/127.0.0.1/9": /network/,
      "(echo x >/dev/tcp/127.0.0.1/9) 2>&1 | tail -1": /network/,
      "touch ~/notes/a; true": /cannot write to/,
      ": ${DEPLOY_KEY:?}": /do not get DEPLOY_KEY/,
      "touch s; ./s": /^$/,
      "cat missing": /^$/,
      "echo 'ModuleNotFoundError: No module named x' >&2; false": /^$/,
      "echo 'TypeError: tableAccessor is no function, at /usr/lib/x.js' >&2; false": /^$/,
      "echo 'connection refused' | tee log >/dev/null": /^$/,
      "cat log | head": /^$/,
    };
    for (const [command, note] of Object.entries(expected)) {
      const told = (await scene.run(command)).notes.join();
      assert.match(told, note, command);
      assert.doesNotMatch(told, /`sandbox\./);
    }
    const settings = scene.warnings.map((warning) => /`sandbox\.(\w+)/.exec(warning)[1]);
    assert.deepEqual(settings, ["writable", "readable", "network", "env"]);
  },
);

Deno.test("settings open and hide paths", confined, async () => {
  await using scene = await sandboxed({
    homeFiles: { ".npmrc": "n", "notes/a": "a", "dotfiles/id": "s" },
    settings: { writable: ["~/.cache"], readable: ["~/.npmrc"], unreadable: ["~/notes"] },
  });
  await Deno.symlink("dotfiles", scene.home.at(".ssh"));
  const { stdout } = await scene.run(
    "cd; cat .npmrc notes/a dotfiles/id; echo c >$XDG_CACHE_HOME.cache/c; cat .cache/c",
  );
  assert.equal(stdout, "nc\n");
});

Deno.test("neither a checkout's link nor a removed .git widens what is writable", confined, async () => {
  await using scene = await sandboxed({
    files: { ".git/HEAD": "", "outside/": "", "checkout/.git/HEAD": "" },
    prepare: "ln -s ../outside checkout/build",
    folder: "checkout",
    settings: { writable: ["build"] },
  });
  await scene.run("rm -r .git");
  await scene.sandbox.reconfigure({ mode: "workspace-write", commands: "inspection" });
  await scene.run("touch build/a ../.git/a ran");
  assert.deepEqual(await scene.work.contents(), { ".git/HEAD": "", "checkout/ran": "" });
});

Deno.test("a writable folder that holds a credential store is refused", confined, async () => {
  await using home = await tempWorkspace({ ".ssh/id": "private" });
  const create = (workingDirectory, settings) =>
    createSandbox({
      places: { workingDirectory, home: home.path },
      mode: "workspace-write",
      commands: "allowed",
      settings,
      environment: { PATH },
      warn: assert.fail,
    });
  assert.throws(() => create(home.at("project"), { writable: ["~"] }), { code: "invalid_spec", message: /\.ssh/ });
  const atHome = create(home.path, {});
  await assert.rejects(atHome.shell.run({ command: "true", cwd: "/" }), { code: "sandbox_unavailable" });
  await assert.rejects(atHome.files.readBytes(home.at(".ssh/id")), Deno.errors.PermissionDenied);
  await atHome.close();
});

Deno.test("with no kernel sandbox there are no commands, unless that is accepted, and then it is reported", async () => {
  const env = { AGENTAO_KERNEL_SANDBOX: "unavailable" };
  await using strict = await sandboxed({ env, settings: { required: true } });
  assert.equal(strict.sandbox.canRunCommands(), false);
  await assert.rejects(strict.run("true"), { code: "sandbox_unavailable", message: /sandbox\.required: false/ });

  await using lenient = await sandboxed({ env, settings: { required: false } });
  assert.equal((await lenient.run("touch ~/a")).exitCode, 0);
  const { kernel, gaps } = await lenient.sandbox.enforcement();
  assert.equal(kernel, "none");
  assert.match(gaps.join("\n"), /No kernel sandbox: commands can read and write[^]*AGENTAO_KERNEL_SANDBOX/);
});

Deno.test("a misspelt AGENTAO_KERNEL_SANDBOX is refused", () => {
  const options = { places: { workingDirectory: "/" }, settings: {}, environment: { AGENTAO_KERNEL_SANDBOX: "off" } };
  assert.throws(() => createSandbox(options), { code: "invalid_spec", message: /"off"/ });
});

Deno.test("a derived sandbox has its own rights and shares the temp folder", confined, async () => {
  await using scene = await sandboxed({ mode: "read-only", commands: "none", settings: { network: true } });
  const setup = scene.sandbox.derive({ mode: "workspace-write", settings: { network: true } });
  await setup.shell.run({ command: "echo w >built; echo t >$TMPDIR/shared", cwd: scene.work.path });
  assert.deepEqual([(await setup.enforcement()).network, (await scene.sandbox.enforcement()).network], ["on", "off"]);
  await setup.close();
  assert.equal((await scene.sandbox.files.readBytes(`${scene.sandbox.tempDirectory}/shared`)).length, 2);
  assert.deepEqual(await scene.work.contents(), { built: "w\n" });
});

Deno.test(
  "early Landlock lets no outside file be truncated",
  { ignore: landlockAbi < 1 || lacks("perl") },
  async () => {
    await using scene = await sandboxed({ homeFiles: { a: "kept" }, env: { AGENTAO_KERNEL_SANDBOX: "abi=1" } });
    const script =
      `echo gone >b; perl -MFcntl -e 'truncate "$ENV{HOME}/a", 0; sysopen F, "$ENV{HOME}/a", O_TRUNC'; : >b`;
    await scene.run(script);
    assert.deepEqual([await scene.home.read("a"), await scene.work.read("b")], ["kept", ""]);
  },
);

Deno.test("calls fail when the cell's Worker ends with no error event, and the next call gets a new cell", async () => {
  await using scene = await sandboxed();
  const RealWorker = Worker;
  let worker;
  globalThis.Worker = function (...args) {
    const made = new RealWorker(...args);
    worker ??= made;
    return made;
  };
  await scene.run("true").finally(() => globalThis.Worker = RealWorker);
  // The command lasts long enough for a living Worker to be checked twice.
  assert.equal((await scene.run("sleep 1.2; echo alive")).stdout, "alive\n");
  worker.terminate();
  await assert.rejects(scene.sandbox.files.stat(scene.work.path), /Worker failed: it ended unexpectedly/);
  assert.equal((await scene.run("echo again")).stdout, "again\n");
});
