import assert from "node:assert/strict";
import { callTool, say } from "../../testing.ts";
import { scriptedAgent, simpleTool } from "../support/agent.ts";

/** Has the model call a host's tool that only declares these effects, and gives "ok" or the reason of the refusal. */
async function judge(effects, { args = {}, traits = { readOnly: true }, ...options } = {}) {
  await using t = scriptedAgent([callTool("hosts_tool", args), say("Done")], {
    files: { "private/a.txt": "hidden", "src/a.ts": "" },
    extraTools: [simpleTool("hosts_tool", () => "ran", { ...traits, effects: () => effects })],
    ...options,
  });
  const { refusals, toolCalls } = await t.agent.runTurn("Go");
  return refusals[0]?.reason ?? toolCalls[0].outcome;
}

const denyReads = (pattern) => ({ permissions: { deny: [{ tool: "read_file", args: { file_path: pattern } }] } });
const fetches = (...urls) => urls.map((url) => ({ kind: "fetch", url }));
const READ_DENIED = "injected:run-spec:read_file";

Deno.test("a denied folder is denied to a host's tool, whatever its argument is called", async () => {
  for (const argument of ["directory", "folder"]) {
    for (const folder of [true, undefined]) {
      const read = (path) => judge([{ kind: "read", path, argument, folder }], denyReads("^private/"));
      assert.deepEqual([await read("private"), await read("src")], [READ_DENIED, "ok"], `${argument}, ${folder}`);
    }
  }
});

Deno.test("an effect that does not say what its path is passes as a file only if the path is one", async () => {
  const read = (path, pattern, folder) => judge([{ kind: "read", path, argument: "at", folder }], denyReads(pattern));
  assert.equal(await read("src/a.ts", "^src/.*/"), "ok");
  assert.equal(await read("missing", "^missing/"), READ_DENIED);
  // Only a tool that declares a folder is trusted to ask about each file in it.
  assert.equal(await read("private", "^(?!src/)"), READ_DENIED);
  assert.equal(await read("private", "^(?!src/)", true), "ok");
});

Deno.test("the presets' host lists hold for any tool with a fetch effect", async () => {
  const blocked = "mode-preset:web_fetch";
  assert.equal(await judge(fetches("http://localhost/")), blocked);
  assert.equal(await judge(fetches("https://example.org/", "http://localhost/"), { permissionMode: "plan" }), blocked);
  assert.equal(await judge(fetches("https://example.org/")), "ok");
  const withCommand = [{ kind: "command", command: "ls", cwd: "." }, ...fetches("http://localhost/")];
  assert.equal(await judge(withCommand, { traits: {} }), blocked);
});

Deno.test("a host that web_fetch may read is opened to another tool only if that does nothing else", async () => {
  const docs = fetches("https://docs.python.org/3/");
  const traits = { readOnly: true, requiresConfirmation: true };
  const approval = { approve: () => Promise.resolve({ approved: false }) };
  assert.equal(await judge(docs, { traits, approval }), "ok");
  assert.equal(await judge([...docs, ...fetches("https://example.org/")], { traits, approval }), "permission_required");
  assert.equal(await judge(docs, { traits: { requiresConfirmation: true }, approval }), "permission_required");
});

Deno.test("domain rules go by the fetch effect, with no argument called url", async () => {
  const rule = (tool, list, host) => [{ tool, domain: { [list]: [host] } }];
  for (const tool of ["web_fetch", "hosts_tool"]) {
    const deny = { permissions: { deny: rule(tool, "blocklist", "example.org") }, permissionMode: "full-access" };
    assert.equal(await judge(fetches("https://example.org/"), deny), `injected:run-spec:${tool}`);
    assert.equal(await judge(fetches("https://example.com/"), deny), "ok");
    const allow = { permissions: { allow: rule(tool, "allowlist", "localhost") } };
    assert.equal(await judge(fetches("http://localhost/"), allow), "ok");
  }
});

Deno.test("read-only mode lets an allow rule open a host's tool of kind execute", async () => {
  const make = [{ kind: "command", command: "make", cwd: "." }];
  const permissions = { allow: [{ tool: "hosts_tool" }] };
  const options = { permissionMode: "read-only", permissions, shell: { name: "sh", run: () => assert.fail("ran") } };
  assert.equal(await judge(make, { ...options, traits: { kind: "execute" } }), "ok");
  assert.equal(await judge(make, { ...options, traits: {} }), "mode-preset:read-only");
});
