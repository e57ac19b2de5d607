// What has to work on every platform that we ship for. The release workflow runs this file on each of them.
import assert from "node:assert/strict";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";

const onWindows = Deno.build.os === "windows";
// Without these, Windows opens no socket and finds no shell or temp folder.
const env = Object.fromEntries(
  onWindows ? ["SystemRoot", "ComSpec", "TEMP"].map((name) => [name, Deno.env.get(name)]) : [],
);

Deno.test("the file tools write, edit and search", async () => {
  const replies = [
    callTool("write_file", { file_path: "src/a.txt", content: "one needle\n" }),
    callTool("replace", { file_path: "src/a.txt", old_text: "one", new_text: "two" }),
    callTool("search_file_content", { pattern: "needle" }),
    say("Done"),
  ];
  await using scene = await project({ replies, env });
  await scene.run({ prompt: "Go", permission_mode: "workspace-write" });
  assert.equal(await scene.work.read("src/a.txt"), "two needle\n");
  assert.match(scene.server.toolResults().at(-1), /two needle/);
});

for (const file_path of onWindows ? [".git\\hooks\\a", ".GIT\\hooks\\a", ".git.\\hooks\\a"] : [".git/hooks/a"]) {
  Deno.test(`the file tools do not write a hook as ${file_path}`, async () => {
    const replies = [callTool("write_file", { file_path, content: "x" }), say("Done")];
    await using scene = await project({ files: { ".git/hooks/kept": "" }, replies, env });
    await scene.run({ prompt: "Go", permission_mode: "workspace-write" });
    assert.equal(scene.server.requests.length > 0, true);
    assert.deepEqual([...Deno.readDirSync(scene.work.at(".git/hooks"))].map(({ name }) => name), ["kept"]);
  });
}

const SPEC = {
  prompt: "Go",
  permission_mode: "workspace-write",
  permissions: { allow: [{ tool: "run_shell_command" }] },
};
const running = (command) => [callTool("run_shell_command", { command }), say("Done")];

// No probe excuses this one, but for a machine that the tests themselves hold back.
Deno.test("a command writes in the workspace, and neither writes nor reads a key outside", {
  ignore: onWindows || /unavailable/.test(Deno.env.get("AGENTAO_KERNEL_SANDBOX") ?? ""),
}, async () => {
  await using scene = await project({
    files: { "try.sh": "echo x >~/outside; cat ~/.ssh/id >inside; echo ran >>inside" },
    homeFiles: { ".ssh/id": "private\n" },
    replies: running("sh try.sh"),
  });
  const { result } = await scene.run(SPEC);
  assert.equal(result.status, "ok", JSON.stringify(result));
  assert.equal(await scene.work.read("inside"), "ran\n");
  await assert.rejects(scene.home.read("outside"), Deno.errors.NotFound);
});

Deno.test("Windows runs a command only if the spec does without a sandbox", { ignore: !onWindows }, async () => {
  await using scene = await project({ replies: running("echo ran>inside"), env });
  assert.equal((await scene.run(SPEC)).result.error.type, "sandbox_unavailable");
  await scene.run({ ...SPEC, sandbox: { required: false } });
  assert.equal(await scene.work.read("inside"), "ran\r\n");
});
