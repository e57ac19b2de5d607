import assert from "node:assert/strict";
import { callTool, say } from "../support/model_server.ts";
import { project, withoutShellWarning } from "../support/program.ts";

const GIT = { ".git/HEAD": "ref: refs/heads/main\n" };
const systemOf = (p) => p.server.requests[0].body.messages[0].content;
const resultsOf = (p) =>
  p.server.requests.at(-1).body.messages.filter(({ role }) => role === "tool").map(({ content }) => content);
const read = (file_path) => callTool("read_file", { file_path });
const skill = (name) => `---\ndescription: The ${name} skill\n---\nDo it.`;

Deno.test("instructions and skills are found from the repository's root down, under other agents' names too", async () => {
  await using p = await project({
    files: {
      ...GIT,
      "AGENTS.md": "Root rule. See @./docs/style.md, ask @alice, and not `@docs/code.md`.",
      "CLAUDE.md": "Second choice",
      "docs/style.md": "\ufeffStyle rule.\r\n@more.md @../AGENTS.md",
      "docs/more.md": "Imported rule\u{e0068}\u{e0069}",
      "docs/code.md": "Only quoted",
      "packages/claude.MD": "Middle rule",
      "packages/web/.claude/CLAUDE.md": "Nearest rule",
      ".claude/skills/deploy/SKILL.md": skill("deploy"),
      "packages/web/.agents/skills/lint/SKILL.md": skill("lint"),
    },
    replies: [say("Done")],
  });
  const { result } = await p.run({ prompt: "Go", cwd: "packages/web" });
  assert.deepEqual(systemOf(p).match(/\w+ rule(?!s)|Second choice|Only quoted/g), [
    "Root rule",
    "Style rule",
    "Imported rule",
    "Middle rule",
    "Nearest rule",
  ]);
  assert.deepEqual(systemOf(p).match(/The \w+ skill/g), ["The deploy skill", "The lint skill"]);
  assert.match(systemOf(p), /Imported rule\[2 invisible characters\]/);
  assert.deepEqual(withoutShellWarning(result.warnings), []);
});

Deno.test("a deeper folder's instructions come with the first call that touches it, but a dependency's never do", async () => {
  await using p = await project({
    files: {
      "api/AGENTS.md": "Api rule",
      "api/src/a.txt": "a",
      "node_modules/x/AGENTS.md": "Their rule",
      "node_modules/x/a.txt": "a",
      "web/CLAUDE.md": "Web rule",
    },
    replies: [
      read("api/src/a.txt"),
      read("api/src/a.txt"),
      read("node_modules/x/a.txt"),
      callTool("list_directory", { directory_path: "web" }),
      say("Done"),
    ],
  });
  await p.run({ prompt: "Go" });
  assert.doesNotMatch(systemOf(p), /Api rule/);
  assert.deepEqual(resultsOf(p).map((text) => /Instructions from .*\n\w+ rule/.exec(text)?.[0]), [
    "Instructions from api/AGENTS.md:\nApi rule",
    undefined,
    undefined,
    "Instructions from web/CLAUDE.md:\nWeb rule",
  ]);
});

Deno.test("no import or link leads out of the workspace or to a hidden file, and the total is bounded", async () => {
  await using p = await project({
    files: { ...GIT, ".git/notes": "Leaked", ".env": "A=Leaked", "big.md": "x".repeat(50_000) },
    homeFiles: { "private.md": "Leaked" },
    replies: [say("Done")],
  });
  await p.work.write({ "AGENTS.md": `@.env @.git/notes @${p.home.at("private.md")} @link.md @big.md` });
  await Deno.symlink(p.home.at("private.md"), p.work.at("link.md"));
  const { result } = await p.run({ prompt: "Go", context_tokens: 20_000 });
  assert.doesNotMatch(systemOf(p), /Leaked/);
  assert.ok(/x+/.exec(systemOf(p).split("big.md:\n")[1])[0].length < 20_000);
  assert.equal(result.warnings.filter((warning) => /were skipped|too long/.test(warning)).length, 5);
});
