import assert from "node:assert/strict";
import { callTool, callTools, say } from "../../testing.ts";
import { sh } from "../e2e/proof_support.ts";
import { noLandlock } from "../sandbox/support.ts";
import { eventually } from "../support/workspace.ts";
import { openTerminal } from "./support.ts";

const GIT = "git -c user.name=Test -c user.email=test@example.invalid";
const LINES = "one\ntwo\nthree\nfour\nfive\n";
const write = (file_path, content) => callTool("write_file", { file_path, content });
const shell = (command) => callTool("run_shell_command", { command });
const DONE = say("Done");

/** Runs a test in a git checkout and in a plain folder. The script gets the session. */
function testWithAndWithoutGit(name, files, script, fn) {
  for (const hasGit of [true, false]) {
    Deno.test(`${name}, ${hasGit ? "in a checkout" : "without git"}`, { ignore: noLandlock }, async () => {
      await using session = await openTerminal({ files, replies: script(() => session), auto: true });
      if (hasGit) await sh(`git init -q; git add -A; ${GIT} commit -qm start`, session.work.path);
      try {
        await fn(session, hasGit);
      } finally {
        for (const folder of session.copies ?? []) await Deno.remove(folder, { recursive: true });
      }
    });
  }
}

async function undo(session) {
  const printed = await session.type("/undo");
  (session.copies ??= []).push(...printed.match(/\S+agentao-undone-\w+/) ?? []);
  return printed;
}

/** Every entry with its type, permissions and contents. */
const tree = ({ work }) =>
  sh(
    "find . -name .git -prune -o -name .agentao -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort",
    work.path,
  );

testWithAndWithoutGit(
  "undo goes back turn by turn, through file tools and commands",
  { "a.txt": LINES, "old/b.txt": "b\n", "run.sh": "true\n", "image": new Uint8Array([0, 1, 2]), "node": "n\n" },
  () => [
    write("new/deep/c.txt", "c\n"),
    shell("sed -i s/one/1/ a.txt; echo more >> new/deep/c.txt"),
    DONE,
    say("Only talk"),
    shell("mv old 'a b'; chmod +x run.sh; ln -s a.txt link; echo x >> image; rm node; mkdir node; touch node/f"),
    DONE,
  ],
  async (session, hasGit) => {
    if (hasGit) await sh("echo staged > staged.txt; git add staged.txt", session.work.path);
    const index = () => hasGit && sh("cksum .git/index", session.work.path);
    const [atStart, indexAtStart] = [await tree(session), await index()];
    await session.type("First");
    const afterFirst = await tree(session);
    await session.type("Talk");
    await session.type("Second");

    const diff = await session.type("/diff");
    assert.match(diff, /^a\.txt\n@@ -1,4 \+1,4 @@\n-one\n\+1\n/m);
    assert.match(diff, /^modified \| image \| binary$[^]*^added \| new\/deep\/c.txt \| \+2 -0$/m);
    assert.match(diff, /^modified \| run.sh \| \+0 -0, plain to executable$/m);
    assert.equal(
      await session.type("/diff old"),
      "old/b.txt (deleted)\n@@ -1,1 +1,0 @@\n-b\ndeleted | old/b.txt | +0 -1",
    );

    assert.match(await undo(session), /^Undid the changes to 7 files from "Second"/);
    assert.equal(await tree(session), afterFirst);
    assert.match(await undo(session), /^Undid the changes to 2 files from "First"/);
    assert.deepEqual([await tree(session), await index()], [atStart, indexAtStart]);
    assert.equal(await undo(session), "There is nothing to undo.");
    assert.equal(await session.type("/diff"), "The agent has changed nothing in this session.");
    assert.match(session.agent.history.at(-1).content, /The user ran \/undo[^]*restored {2}a\.txt/);
  },
);

testWithAndWithoutGit(
  "undo keeps what the person edited before, during and after the turn",
  { "a.txt": LINES, "clash.txt": LINES, "mine.txt": "mine\n" },
  (session) => [
    shell("sed -i s/two/2/ a.txt clash.txt; echo made > made.txt"),
    async () => {
      await session().app.changes.turns();
      await sh("echo meanwhile >> mine.txt; sed -i s/three/THREE/ a.txt", session().work.path);
      return shell("sed -i s/four/4/ a.txt");
    },
    DONE,
  ],
  async (session) => {
    await sh("sed -i s/one/ONE/ a.txt", session.work.path);
    await session.type("Edit");
    await session.type("!sed -i s/five/FIVE/ a.txt; sed -i s/2/mine/ clash.txt; echo too >> made.txt");

    assert.match(await session.type("/diff a.txt"), /^ ONE\n-two\n\+2\n THREE\n-four\n\+4\n FIVE$/m);
    const printed = await undo(session);

    assert.match(
      printed,
      /restored {2}a.txt \(later edits were kept\)\n {2}not undone {2}clash.txt: it has been edited since/,
    );
    assert.deepEqual(await Promise.all(["a.txt", "clash.txt", "made.txt", "mine.txt"].map(session.work.read)), [
      "ONE\ntwo\nTHREE\nfour\nFIVE\n",
      LINES.replace("two", "mine"),
      "made\ntoo\n",
      "mine\nmeanwhile\n",
    ]);
    assert.equal(await Deno.readTextFile(`${session.copies[0]}/a.txt`), "ONE\n2\nTHREE\n4\nFIVE\n");
    assert.match(await session.type("/diff"), /modified \| clash.txt \| \+1 -1, includes later edits by others/);
  },
);

testWithAndWithoutGit(
  "undo restores an ignored file that a file tool wrote, and never removes one that a command only revealed",
  { ".gitignore": "*.local\n", "notes.local": "private\n", "settings.local": "old\n" },
  () => [write("settings.local", "new\n"), DONE, shell("echo > .gitignore"), DONE],
  async (session) => {
    await session.type("Set");
    await undo(session);
    const born = (await Deno.stat(session.work.at("settings.local"))).mtime;
    await eventually(() => Date.now() - born > 100);
    await session.type("Unignore");

    assert.match(await undo(session), /not undone {2}notes.local: it is older than the command/);
    assert.deepEqual(await Promise.all([".gitignore", "notes.local", "settings.local"].map(session.work.read)), [
      "*.local\n",
      "private\n",
      "old\n",
    ]);
  },
);

testWithAndWithoutGit(
  "undo takes back a stopped command, and writes through no symlink",
  { "lib/a.txt": "a\n" },
  () => [shell("rm -r lib; touch started; sleep 600")],
  async (session) => {
    const stop = new AbortController();
    const turn = session.type("Go", stop.signal);
    await eventually(() => Deno.stat(session.work.at("started")).catch(() => false));
    stop.abort();
    await turn;
    await session.app.changes.turns();
    await Deno.symlink(session.home.path, session.work.at("lib"));

    assert.match(
      await undo(session),
      /removed {3}started\n {2}not undone {2}lib\/a.txt: a symlink has taken the place/,
    );
    await assert.rejects(session.home.read("a.txt"));
  },
);

Deno.test("undo keeps converted line endings, and says that a commit stays", { ignore: noLandlock }, async () => {
  await using session = await openTerminal({
    files: { ".gitattributes": "*.txt text eol=crlf\n", "a.txt": "one\r\ntwo\r\n" },
    replies: [shell(`sed -i s/one/1/ a.txt; echo new > b.txt; ${GIT} commit -qam change`), DONE],
    auto: true,
  });
  await sh(`git init -q; git add -A; ${GIT} commit -qm start`, session.work.path);
  await session.type("Edit");

  assert.match(await undo(session), /restored {2}a.txt\n {2}removed {3}b.txt\n.*\nThe turn also made a commit/);
  await Deno.remove(session.copies[0], { recursive: true });
  assert.equal(await session.work.read("a.txt"), "one\r\ntwo\r\n");
});

Deno.test("a new session has nothing to undo", async () => {
  await using session = await openTerminal({ replies: [write("a.txt", "a\n"), DONE] });
  await session.type("Write");
  await session.type("/new");
  assert.deepEqual([await undo(session), await session.work.read("a.txt")], ["There is nothing to undo.", "a\n"]);
});

Deno.test("two runs of one sub-agent whose calls share an id are both followed", { ignore: noLandlock }, async () => {
  const waitFor = (name) => `until [ -e ${name} ]; do sleep 0.02; done`;
  const commands = { FAST: waitFor("started"), SLOW: `touch started; ${waitFor("go")}; echo late > late.txt` };
  const delegate = (task) => callTool("agent_worker", { task, run_in_background: true });
  await using session = await openTerminal({
    homeFiles: { ".agentao/agents/worker.md": "---\nname: worker\ndescription: Works\n---\nWork." },
    auto: true,
    replies({ messages }) {
      if (messages.some(({ role }) => role === "tool")) return DONE;
      const task = /(FAST|SLOW)\s*$/.exec(messages.at(-1).content)?.[1];
      return task ? shell(commands[task]) : callTools(delegate("SLOW"), delegate("FAST"));
    },
  });
  const { complete } = session.model;
  session.model.complete = async (request) => {
    const reply = await complete(request);
    reply.message.toolCalls.forEach((call, index) => call.id = `call_${index}`);
    return reply;
  };
  const endedTasks = (count) => () =>
    session.events.filter(({ type }) => type === "subagent_completed").length === count;

  await session.type("Delegate");
  await eventually(endedTasks(1));
  await session.app.changes.turns();
  await Deno.writeTextFile(session.work.at("go"), "");
  await eventually(endedTasks(2));

  assert.match(await session.type("/diff"), /added \| late\.txt/);
});
