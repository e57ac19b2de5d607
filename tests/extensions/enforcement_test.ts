import assert from "node:assert/strict";
import { buildFromEnvironment } from "../../mod.ts";
import { scriptedModel } from "../../testing.ts";
import { tempWorkspace } from "../support/workspace.ts";

Deno.test("the enforcement report names what each extension runs outside the sandbox", async () => {
  const hooks = { Stop: [{ command: "true" }], PreToolUse: [{ command: "true" }] };
  await using work = await tempWorkspace({ "kit/hooks/hooks.json": JSON.stringify({ hooks }) });
  await using agent = await buildFromEnvironment({
    workingDirectory: work.path,
    environment: {},
    llmClient: scriptedModel([]),
    pluginDirectories: ["kit"],
    mcpServers: { docs: { command: "docs-server", disabled: true } },
    extensions: [
      { runsOutsideSandbox: () => ({ what: "Linters", names: ["a", "b"] }) },
      { runsOutsideSandbox: () => ({ what: "Formatters", names: [] }) },
    ],
  });
  await agent.start();

  const { gaps } = await agent.enforcement();

  assert.deepEqual(gaps.filter((gap) => gap.includes("run outside the sandbox")), [
    "MCP servers run outside the sandbox: docs",
    "The hooks of plugins run outside the sandbox: kit",
    "Linters run outside the sandbox: a, b",
  ]);
});
