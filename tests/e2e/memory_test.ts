import assert from "node:assert/strict";
import { FILE, sample } from "../memory/records.ts";
import { callTool, say } from "../support/model_server.ts";
import { project, withoutShellWarning } from "../support/program.ts";

const WRITING = { prompt: "Note it.", permission_mode: "workspace-write" };
const lastRequest = ({ server }) => JSON.stringify(server.requests.at(-1).body.messages);

Deno.test("what one run saves, the next one knows", async () => {
  const save = callTool("save_memory", { key: "发布窗口", value: "每周四晚上" });
  await using it = await project({ replies: [save, say("Noted."), say("Thursday.")] });

  assert.equal((await it.run(WRITING)).code, 0);
  assert.deepEqual(it.server.toolResults(), ["Saved memory: 发布窗口"]);
  assert.equal((await it.run({ prompt: "When do we release?", permission_mode: "read-only" })).code, 0);

  assert.match(lastRequest(it), /<memory-stable>.*发布窗口: 每周四晚上/);
  assert.deepEqual(Object.keys(await it.work.contents()), [".agentao/.gitignore", FILE]);
});

Deno.test("a save that is inferred to be for all projects needs a rule", async () => {
  const save = callTool("save_memory", { key: "style", value: "Terse", tags: ["preference"] });
  await using it = await project({ replies: [save, save, say("Noted.")] });

  const refused = await it.run(WRITING);
  assert.deepEqual([refused.code, refused.result.error.type], [3, "permission_required"]);
  assert.equal(FILE in await it.home.contents(), false);

  const allowed = await it.run({ ...WRITING, permissions: { allow: [refused.result.error.suggested_rule] } });
  assert.deepEqual([allowed.code, FILE in await it.home.contents(), await it.work.contents()], [0, true, {}]);
});

Deno.test("a run reads the original's file and leaves it as it was; an isolated one does not read it", async () => {
  await using it = await project({ files: { [FILE]: sample }, replies: () => say("Shanghai.") });
  const before = await it.work.contents();

  await it.run({ ...WRITING, prompt: "机房在哪里？" });
  assert.match(lastRequest(it), /上海机房/);
  await it.run(WRITING, { args: ["--isolated"] });
  assert.doesNotMatch(lastRequest(it), /上海机房/);

  assert.deepEqual(await it.work.contents(), before);
});

Deno.test("a damaged memory file is a warning, not a failure", async () => {
  await using it = await project({ files: { [FILE]: "this is not a database" }, replies: [say("Fine.")] });
  const { code, result } = await it.run(WRITING);
  assert.deepEqual([code, withoutShellWarning(result.warnings)], [0, [
    `Cannot read the memory file ${it.work.at(FILE)}: file is not a database`,
  ]]);
});
