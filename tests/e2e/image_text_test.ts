import assert from "node:assert/strict";
import { cp } from "node:fs/promises";
import { unlessFailing } from "../../src/os/files.ts";
import { noLandlock } from "../sandbox/support.ts";
import { harborBin } from "../support/harbor.ts";
import { callTool, say } from "../support/model_server.ts";
import { program, project, root } from "../support/program.ts";

const example = `${root}examples/image-text`;

/** `.ci/run` fills this with the script's packages, so that the test needs no network. */
const cache = `${root}.tools/uv-cache`;
// It takes many seconds, so it runs only on the binary.
const ignore = program.length > 1 || noLandlock || !unlessFailing(() => Deno.statSync(cache));

Deno.test("the image-text skill's own command reads an image in the default sandbox", { ignore }, async () => {
  const followSkill = ({ messages }) => {
    const [command] = /uv run .*/.exec(messages.map(({ content }) => content).join("\n"));
    return callTool("run_shell_command", { command: command.replace("IMAGE", "receipt.png") });
  };
  await using site = await project({
    replies: [followSkill, say("18.40 EUR")],
    env: { PATH: `${harborBin}:/usr/bin:/bin`, UV_CACHE_DIR: cache, UV_OFFLINE: "1" },
  });
  await cp(`${example}/project`, site.work.path, { recursive: true });

  const { code, stdout, stderr } = await site.agentao(["run", `${example}/task.yaml`, "--format", "json"]);

  assert.equal(code, 0, stdout + stderr);
  const lines = ["STDOUT:", "Receipt 2041", "Coffee beans 12.90", "Paper filters 5.50", "Total 18.40 EUR"];
  assert.deepEqual(site.server.toolResults(), [lines.join("\n")]);
  const { enforcement: { mode, kernel }, changes } = JSON.parse(stdout);
  assert.deepEqual([mode, kernel, changes], ["workspace-write", "landlock", []]);
});
