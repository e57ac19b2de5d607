import assert from "node:assert/strict";
import { noSandbox, sandboxed } from "./support.ts";

const confined = { ignore: noSandbox };
const homeFiles = {
  ".toolrc": "mine\n",
  ".tool/old": "",
  ".config/tool/old": "",
  ".local/share/a": "",
  ".ssh/id": "key",
};

for (const hold of ["", "no-namespaces", "abi=1,no-namespaces"]) {
  Deno.test(`on ${hold || "this kernel"}, new files in the home folder are private`, confined, async () => {
    await using scene = await sandboxed({ homeFiles, env: { AGENTAO_KERNEL_SANDBOX: hold } });
    const folders = "~/.new ~/.tool/new ~/.config/new ~/.config/tool/new ~/.local/share/new ~/.cache/new";
    assert.equal((await scene.run(`mkdir -p ${folders} && echo made >~/file`)).exitCode, 0);
    const { stdout, notes } = await scene.run("cat ~/file ~/.toolrc ~/.ssh/id; echo changed >>~/.toolrc");
    assert.equal(stdout, "made\nmine\n");
    assert.ok(notes.join().includes(`cannot write to ${scene.home.at(".toolrc")}`), notes.join());
    await scene.sandbox.close();
    assert.deepEqual(await scene.home.contents(), homeFiles);
  });
}

Deno.test("a writable folder in the home folder keeps what is written to it", confined, async () => {
  await using scene = await sandboxed({ homeFiles, settings: { writable: ["~/.tool"] } });
  await scene.run("echo kept >~/.tool/new");
  assert.equal(await scene.home.read(".tool/new"), "kept\n");
});

Deno.test("inspection reads the home folder that policy judged, and says where the other is", confined, async () => {
  await using scene = await sandboxed({ files: { ".env": "A=1" } });
  await scene.run('ln -s "$PWD/.env" ~/notes');
  const { stdout, notes } = await scene.run("cat ~/notes");
  assert.equal(stdout, "");
  assert.deepEqual(notes, [`What other commands wrote under ~ is in ${scene.sandbox.tempDirectory}/cache/home.`]);
});
