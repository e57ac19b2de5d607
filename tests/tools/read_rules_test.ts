import assert from "node:assert/strict";
import { callTool, say } from "../../testing.ts";
import { scriptedAgent } from "../support/agent.ts";

// The other tests of the tools make their own context. This one checks the context that an agent gives them.
Deno.test("a rule against reading a folder holds in every tool that walks into it", async () => {
  const files = { "open.txt": "word\n", "keys/id.txt": "word\n" };
  const script = [
    callTool("glob", { pattern: "**/*.txt" }),
    callTool("search_file_content", { pattern: "word" }),
    callTool("list_directory", { recursive: true }),
    say("Done"),
  ];
  async function showsKeyFile(permissions) {
    await using t = scriptedAgent([...script], { files, permissions });
    await t.agent.chat("Look around");
    assert.deepEqual(t.results().map((result) => result.includes("open.txt")), [true, true, true]);
    return t.results().map((result) => result.includes("id.txt"));
  }
  assert.deepEqual(await showsKeyFile({}), [true, true, true]);
  const deny = [{ tool: "read_file", args: { file_path: "^keys/" } }];
  assert.deepEqual(await showsKeyFile({ deny }), [false, false, false]);
});
