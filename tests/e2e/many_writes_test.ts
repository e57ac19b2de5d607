import assert from "node:assert/strict";
import { callTool, callTools, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import { sh } from "./proof_support.ts";

for (const git of [true, false]) {
  Deno.test(`many writes stop saving the base anew, and are all reported, ${git ? "in" : "outside"} git`, async () => {
    const write = (file_path) => callTool("write_file", { file_path, content: "new\n" });
    const batch = (name, length) => callTools(...Array.from({ length }, (_, index) => write(`out/${name}${index}`)));
    const stamps = [];
    const noting = (reply) => {
      const bases = p.home.at(".agentao/sessions/bases");
      const [{ name }] = [...Deno.readDirSync(bases)];
      const { ino, mtime } = Deno.statSync(`${bases}/${name}/base.json`);
      stamps.push([ino, mtime]);
      return reply;
    };
    const replies = [batch("a", 60), batch("b", 20), write("last"), say("Done")];
    await using p = await project({ replies: () => replies.length > 3 ? replies.shift() : noting(replies.shift()) });
    if (git) await sh("git init -q", p.work.path);
    const { result } = await p.run({ prompt: "Go" });
    assert.equal(result.changes.length, 81);
    assert.deepEqual(stamps[1], stamps[0]);
  });
}
