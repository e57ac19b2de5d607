import assert from "node:assert/strict";
import { fileSystemContract } from "../../src/testing/file_system_contract.ts";
import { outside, sandboxed } from "./support.ts";

const bytes = (text) => new TextEncoder().encode(text);

async function search(sandbox, cwd, args, onStdout) {
  let output = "";
  onStdout ??= (chunk) => output += new TextDecoder().decode(chunk);
  await sandbox.files.ripgrep({ args, cwd, signal: new AbortController().signal, onStdout });
  return output;
}

Deno.test("the cell's files behave as every file system must", async (test) => {
  await using scene = await sandboxed();
  const create = async () => ({ files: scene.sandbox.files, root: await Deno.makeTempDir({ dir: scene.work.path }) });
  for (const { name, run } of fileSystemContract(create)) await test.step(name, run);
});

Deno.test("a write keeps symlinks, hard links and mode, and refuses a read-only file", async () => {
  await using scene = await sandboxed({
    files: { target: "old", first: "a long old text", script: "old", frozen: "old" },
    prepare: "ln -s target link; ln -s later dangling; ln first second; chmod 755 script; chmod 444 frozen",
  });
  const { sandbox: { files }, work } = scene;
  for (const name of ["link", "dangling", "first", "script"]) await files.writeBytes(work.at(name), bytes("new"));
  await assert.rejects(files.writeBytes(work.at("frozen"), bytes("new")), Deno.errors.PermissionDenied);

  const written = Object.fromEntries(["target", "later", "first", "second", "script"].map((name) => [name, "new"]));
  assert.deepEqual(await work.contents(), { ...written, frozen: "old" });
  assert.equal(await Deno.readLink(work.at("link")), "target");
  assert.equal((await Deno.stat(work.at("script"))).mode & 0o777, 0o755);
});

Deno.test("a reader of the old file never sees part of a write", async () => {
  await using scene = await sandboxed({ files: { "a.txt": "old" } });
  const opened = await Deno.open(scene.work.at("a.txt"));
  await scene.sandbox.files.writeBytes(scene.work.at("a.txt"), bytes("the new text"));
  assert.equal(await new Response(opened.readable).text(), "old");
});

Deno.test("a pipe is refused at once, not waited on", async () => {
  await using scene = await sandboxed({ prepare: "mkfifo pipe" });
  await assert.rejects(scene.sandbox.files.readBytes(scene.work.at("pipe")), /not a regular file/);
  await assert.rejects(scene.sandbox.files.writeBytes(scene.work.at("pipe"), bytes("x")), /not a regular file/);
});

Deno.test("a real path goes up from where a link led, and a loop of links is an error", async () => {
  await using scene = await sandboxed({ files: { "a/b/": "" }, prepare: "ln -s a/b deep; ln -s loop loop" });
  const { sandbox, work } = scene;
  assert.equal(await sandbox.files.realPath(`${work.path}/deep/../new/file`), work.at("a/new/file"));
  await assert.rejects(sandbox.files.realPath(work.at("loop/x")), Deno.errors.FilesystemLoop);
});

for (const layers of ["", "unavailable"]) {
  Deno.test(`with no policy above it, the cell holds its mode${layers && ", even with no kernel sandbox"}`, async () => {
    await using scene = await sandboxed({
      mode: "read-only",
      commands: "none",
      settings: { required: false },
      env: layers ? { AGENTAO_KERNEL_SANDBOX: layers } : {},
      files: { "a.txt": "needle\n" },
      homeFiles: { ".ssh/id": "private" },
    });
    const { sandbox, sandbox: { files }, work, home } = scene;
    await outside(`ln -s ${home.path} home; ln -s /proc/self proc`, work.path);
    await assert.rejects(files.writeBytes(work.at("a.txt"), bytes("x")), Deno.errors.NotCapable);
    await assert.rejects(scene.run("touch b.txt"), Deno.errors.NotCapable);
    await assert.rejects(files.readBytes(work.at("home/.ssh/id")), Deno.errors.PermissionDenied);
    await assert.rejects(files.readBytes(work.at("proc/environ")), Deno.errors.PermissionDenied);
    assert.equal(await search(sandbox, work.path, ["needle", "a.txt"]), "needle\n");
    await files.writeBytes(`${sandbox.tempDirectory}/note`, bytes("kept"));

    await sandbox.reconfigure({ mode: "workspace-write", commands: "allowed" });
    await files.writeBytes(work.at("a.txt"), bytes("new"));
    assert.equal((await scene.run("cat $TMPDIR/note")).stdout, "kept");
    await assert.rejects(files.writeBytes(work.at("home/x"), bytes("x")), Deno.errors.NotCapable);
    await assert.rejects(files.writeBytes(work.at(".git/config"), bytes("x")), /control file/);
    await assert.rejects(files.writeBytes(`${sandbox.tempDirectory}/../rg`, bytes("x")), Deno.errors.NotCapable);
    const inHome = Object.entries(await home.contents()).filter(([path]) => !path.startsWith(".agentao/sessions/"));
    assert.deepEqual([await work.contents(), inHome], [{ "a.txt": "new" }, [[".ssh/id", "private"]]]);
  });
}

Deno.test("a search streams all of its output, and ends when its reader throws", async () => {
  const text = "a line that matches\n".repeat(50_000);
  await using scene = await sandboxed({ files: { "big.txt": text } });
  const args = ["line", "big.txt"];
  assert.ok(await search(scene.sandbox, scene.work.path, args) === text);
  await assert.rejects(search(scene.sandbox, scene.work.path, args, () => assert.fail("enough")), /enough/);
});

Deno.test("a search that would never end is ended by its signal", async () => {
  await using scene = await sandboxed({ commands: "none", files: { a: "found\n" }, prepare: "mkfifo pipe" });
  const controller = new AbortController();
  const args = ["--threads=1", "--line-buffered", "found", "a", "pipe"];
  const onStdout = () => controller.abort(new Error("enough"));
  const request = { args, cwd: scene.work.path, signal: controller.signal, onStdout };
  await assert.rejects(scene.sandbox.files.ripgrep(request), /enough/);
});
