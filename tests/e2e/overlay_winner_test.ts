import assert from "node:assert/strict";
import { noLandlock, noMounts } from "../sandbox/support.ts";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import { sh } from "../workspaces/support.ts";
import { commitAll, silence } from "./batch_support.ts";

Deno.test("the winner's overlay is applied whole, and an edit that it replaces is not lost", {
  ignore: noLandlock || noMounts,
}, async () => {
  const command =
    "echo won > code.txt; rm -r gone remade file; mkdir remade file; touch remade/new file/in; chmod +x run; ln -s run link";
  await using it = await project({
    files: { "code.txt": "old\n", "notes.txt": "old\n", "gone/a": "", "remade/old": "", file: "", run: "" },
    async replies({ model, messages }) {
      if (model === "slow") return await silence();
      if (messages.at(-1).role !== "tool") return callTool("run_shell_command", { command });
      await it.work.write({ "code.txt": "the user's\n", "notes.txt": "the user's\n" });
      return say("Done.");
    },
  });
  await commitAll(it.work.path);
  const candidates = { models: ["slow", "quick"], parallel: 2 };

  const { result } = await it.run({ prompt: "Work.", auto: true, verify: "grep won code.txt", candidates });

  assert.equal(result.status, "ok");
  assert.ok(!result.changes.some(({ path }) => path === "notes.txt"));
  assert.equal(
    await sh(it.work.path, "cat code.txt notes.txt; test -x link; find * | sort | xargs"),
    "won\nthe user's\ncode.txt file file/in link notes.txt remade remade/new run\n",
  );
  const rescued = /replaces, are in (.*)/.exec(result.warnings.join("\n"))[1];
  assert.equal(await sh(rescued + it.work.path, "grep -r ."), "code.txt:the user's\n");
});
