import assert from "node:assert/strict";
import { eventually } from "../support/workspace.ts";
import { onDisk, toolbox } from "./support.ts";

function commandTest(name, body) {
  Deno.test(name, async () => {
    await using disk = await onDisk({ "sub/a.txt": "inside" });
    await body((command, more) => disk.output("run_shell_command", { command, ...more }), disk);
  });
}

commandTest("both streams are shown, and a non-zero exit is a failure", async (run) => {
  assert.deepEqual(await run("cat a.txt; echo oops >&2; exit 3", { working_directory: "sub" }), {
    text: "STDOUT:\ninside\n\nSTDERR:\noops\n\nExit code: 3",
    failed: true,
    isLog: false,
    waited: false,
  });
  assert.deepEqual(await run("touch made"), {
    text: "Command completed with no output.",
    failed: false,
    isLog: true,
    waited: false,
  });
});

commandTest("colours and overwritten progress are removed, and binary output is withheld", async (run) => {
  assert.equal((await run(String.raw`printf '\033[31mred\033[0m\r\n10%%\r100%%\n'`)).text, "STDOUT:\nred\n100%");
  assert.equal((await run(String.raw`printf 'a\0b\0'`)).text, "STDOUT:\na\nb");
  assert.match((await run(String.raw`printf '\177ELF\2\1\0\0\0'`)).text, /^STDOUT:\n\[Binary output withheld/);
});

commandTest("a flood gives its start, its end and how much was dropped", async (run) => {
  const { text } = await run("echo first; yes | head -c 20000000; echo last");
  assert.match(text, /^STDOUT:\nfirst\ny\n/);
  assert.match(text.slice(-200), /\nlast\n\n\[19\d{6} bytes of output were dropped/);
});

commandTest("a silent command is ended, with its output so far", async (run) => {
  const { text, failed } = await run("sleep 300", { timeout: 0.1 });
  assert.deepEqual([text.split(",")[0], failed], ["Timed out after 0.1 s without output", true]);
  await assert.rejects(run("true", { timeout: 0 }), /timeout must be above 0/);
});

commandTest("a background command returns at once, and names its log", async (run, disk) => {
  const { text } = await run("echo serving; sleep 300", { is_background: true });
  const [, file_path] = /PID: \d+[^]*goes to (\S+)/.exec(text);
  await eventually(async () => (await disk.call("read_file", { file_path })).includes("serving"));
});

commandTest("a missing working directory is named", async (run) => {
  await assert.rejects(run("true", { working_directory: "nope" }), /Folder not found: .*nope/);
});

Deno.test("titles, links and every form of colour are taken out of a command's output", async () => {
  const head = "\x1b]0;a title\x07\x1b[38:5:1mred\x1b(B\x1b[m \x1b]8;;http://a.test/(b)\x1b\\link\x1b]8;;\x1b\\";
  const captured = (head) => ({ head, tail: "", droppedBytes: 0 });
  const shell = { run: () => Promise.resolve({ exitCode: 0, stdout: captured(head), stderr: captured("") }) };
  assert.equal(await toolbox({ shell }).call("run_shell_command", { command: "colours" }), "STDOUT:\nred link");
});
