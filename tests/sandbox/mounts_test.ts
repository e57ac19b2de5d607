import assert from "node:assert/strict";
import { exchangeMessages } from "../../src/sandbox/linux/cell_relay.ts";
import { parseMountTable } from "../../src/sandbox/linux/mount_table.ts";
import { Cell } from "../../src/sandbox/host/cell.ts";
import { listTempFolder } from "../../src/sandbox/host/mount_points.ts";
import { PrivateFolder } from "../../src/sandbox/host/private_folder.ts";
import { planConfinement } from "../../src/sandbox/plan/confinement.ts";
import { probeMachine } from "../../src/sandbox/plan/machine.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { lacks, noLandlock, noMounts, outside, PATH, sandboxed } from "./support.ts";

const ignore = noMounts || lacks("git");
const unique = () => `test-${crypto.randomUUID()}`;

for (const hold of ["", "no-landlock"]) {
  const env = { AGENTAO_KERNEL_SANDBOX: hold };
  const test = (name, fn) => Deno.test(`${name}, on ${hold || "this kernel"}`, { ignore }, fn);

  test("what a command writes to /tmp lies in the temp folder, where file tools find it", async () => {
    await using scene = await sandboxed({ env });
    const { files, tempDirectory } = scene.sandbox;
    const name = unique();
    const { stdout } = await scene.run(
      `echo kept >/tmp/${name}; ln -s /tmp/${name} /tmp/${name}.link; cat /tmp/${name}.link`,
    );
    assert.equal(stdout, "kept\n");
    await assert.rejects(Deno.lstat(`/tmp/${name}`), Deno.errors.NotFound);
    assert.equal(await files.realPath(`/tmp/${name}.link`), `${tempDirectory}/system-tmp/${name}`);
    assert.deepEqual(listTempFolder(tempDirectory).filter((path) => path !== "cache").sort(), [
      `system-tmp/${name}`,
      `system-tmp/${name}.link`,
    ]);
  });

  test("what an earlier step left in /tmp can be read and not changed", async () => {
    const log = await Deno.makeTempFile({ dir: "/tmp" });
    using _log = { [Symbol.dispose]: () => Deno.removeSync(log) };
    await Deno.writeTextFile(log, "failed\n");
    await using scene = await sandboxed({ env });
    const { stdout } = await scene.run(`echo x >${log}; rm ${log}; mv ${log} $TMPDIR/a; chmod 0 ${log}; cat ${log}`);
    assert.deepEqual([stdout, await scene.sandbox.files.realPath(log)], ["failed\n", log]);
    assert.equal((await scene.run(`mkdir $TMPDIR/$(basename ${log})`)).exitCode, 0);
  });

  test("no mode, owner or time changes outside the writable folders", async () => {
    await using scene = await sandboxed({ env, homeFiles: { "d/a": "" }, files: { b: "" } });
    const describe = () => outside("stat -c '%a %u %Y' d/a d", scene.home.path);
    const before = await describe();
    await scene.run("ln -s ~/d/a link; for f in ~/d/a ~/d link; do chmod 777 $f; chown 1 $f; touch -d @1 $f; done");
    assert.equal(await describe(), before);
    assert.equal((await scene.run("chmod 700 b; touch -d @1 b; stat -c '%a %Y' b")).stdout, "700 1\n");
  });

  test("an unreadable path in the workspace stays so, whatever happens to it", async () => {
    await using scene = await sandboxed({
      env,
      files: { "a/b/private.txt": "secret\n", "keys/one": "secret\n", open: "open\n" },
      settings: { unreadable: ["a/b/private.txt", "keys", "later.txt"] },
    });
    const readAll = `mv a/b moved; mv a moved; ln a/b/private.txt hard; cp -a a keys $TMPDIR
      unshare -Urm sh -c 'umount a/b/private.txt keys; mount --bind . $TMPDIR; cat a/b/* keys/* $TMPDIR/a/b/*'
      cat /proc/$PPID/root$PWD/a/b/private.txt; grep -rh . . $TMPDIR/a $TMPDIR/keys`;
    assert.equal((await scene.run(readAll)).stdout, "open\n");
    await outside("echo secret >later.txt; sed -i s/secret/other/ a/b/private.txt", scene.work.path);
    assert.equal((await scene.run(readAll)).stdout, "open\n");
    const verify = scene.sandbox.derive({ mode: "workspace-write", settings: scene.sandbox.settings });
    const { stdout } = await verify.shell.run({ command: readAll, cwd: scene.work.path }).finally(verify.close);
    assert.equal(stdout.head, "open\n");
  });

  test("a credential store stays hidden when it is made or replaced later", async () => {
    await using scene = await sandboxed({ env, homeFiles: { ".netrc": "old", open: "open" } });
    await scene.run("true");
    await outside(
      "sed -i s/old/new/ .netrc; mkdir -p .ssh .config/gh; echo k | tee .ssh/id .config/gh/a",
      scene.home.path,
    );
    assert.equal((await scene.run("cd; cat .netrc .ssh/id .config/gh/a open")).stdout, "open");
  });

  test("hooks and our folder are locked for the model, while git works", async () => {
    await using scene = await sandboxed({ env, files: { ".agentao/settings.json": "{}" }, prepare: "git init -q" });
    for (const change of ["touch .git/hooks/a", "mv .git/hooks h", "mv .git g", "touch .agentao/a", "mv .agentao a"]) {
      assert.match((await scene.run(change)).stderr, /Read-only file system|busy/, change);
    }
    assert.match((await scene.run("touch .git/hooks/a")).notes.join(), /\.git\/hooks .* is locked/);
    const work = "git config user.name Bot && git add -A && git commit -qm one && git checkout -qb two && git gc -q";
    assert.equal((await scene.run(work)).exitCode, 0);
  });
}

Deno.test("without mounts, an unreadable path in the workspace stops commands", { ignore: noLandlock }, async () => {
  const options = { env: { AGENTAO_KERNEL_SANDBOX: "no-mounts" }, files: { "private.txt": "secret" } };
  await using refused = await sandboxed({ ...options, settings: { unreadable: ["private.txt"] } });
  await assert.rejects(refused.run("rev private.txt"), /private\.txt is in `sandbox\.unreadable`/);

  await using accepted = await sandboxed({ ...options, settings: { unreadable: ["private.txt"], required: false } });
  assert.equal((await accepted.run("cat private.txt")).stdout, "secret");
  assert.match((await accepted.sandbox.enforcement()).gaps.join(), /Commands can read \S+private\.txt/);
});

Deno.test("a bind or an overlay shows other contents at the workspace's own path", { ignore }, async () => {
  await using top = await tempWorkspace({ "tree/a": "original\n", "copy/a": "copied\n", "up,per/": "", "work/": "" });
  const path = top.at("tree");
  const places = { workingDirectory: path };
  async function runWith(layer) {
    const folder = new PrivateFolder({}, places);
    folder.make();
    const request = { mode: "workspace-write", runsCommands: true, settings: {}, forOperator: false, layers: [layer] };
    const context = { places, environment: {}, machine: probeMachine({}), folder, stores: () => [] };
    const confinement = await planConfinement(request, context);
    const options = {
      confinement,
      settings: {},
      environment: { PATH },
      record: folder.record,
      inspectsOnly: false,
      warn: assert.fail,
    };
    const cell = await Cell.start(options, new AbortController().signal);
    const { stdout } = await cell.run({ command: "echo new >>a; pwd -P; cat a", cwd: path }).finally(() =>
      cell.close()
    );
    folder.remove();
    return stdout.head;
  }
  assert.equal(await runWith({ kind: "bind", path, source: top.at("copy") }), `${path}\ncopied\nnew\n`);
  const overlay = { kind: "overlay", path, upper: top.at("up,per"), work: top.at("work") };
  assert.equal(await runWith(overlay), `${path}\noriginal\nnew\n`);
  assert.deepEqual([await top.read("tree/a"), await top.read("up,per/a")], ["original\n", "original\nnew\n"]);
  await outside("chmod -R u+rwx work", top.path);
});

Deno.test("the mount table gives each path's topmost mount, with the flags that a remount must repeat", () => {
  const table = "1 0 8:1 / / rw,relatime - ext4 a rw\n2 1 0:2 / /my\\040disk rw,noexec - tmpfs a rw\n" +
    "3 2 0:3 / /my\\040disk ro,nosuid,nodev shared:1 - tmpfs a rw\n";
  assert.deepEqual(parseMountTable(table), [{ path: "/", flags: 0 }, { path: "/my disk", flags: 6 }]);
});

Deno.test("messages to a cell's process arrive whole, however the pipe cuts them", async () => {
  const messages = [{ id: 1, value: new Uint8Array(70_000).fill(7) }, { args: [undefined, new Date(5), Infinity] }];
  const cutting = new TransformStream({
    transform(frame, pieces) {
      pieces.enqueue(frame.subarray(0, 3));
      pieces.enqueue(frame.subarray(3));
    },
  });
  const received = [];
  const all = Promise.withResolvers();
  const { send } = exchangeMessages(cutting, (message) => received.push(message) === 2 && all.resolve());
  messages.forEach(send);
  await all.promise;
  assert.deepEqual(received, messages);
});
