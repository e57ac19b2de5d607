// Whatever the model does, and wherever the run is killed: exit 0 implies that a fresh clone passes with the patch.
import assert from "node:assert/strict";
import * as fc from "fast-check";
import { say } from "../support/model_server.ts";
import { GIT, repository, sh, shell } from "./proof_support.ts";

const name = fc.constantFrom("a", "b", "src/c", "src/d e", "deps/f", "g.local", "new/h");
const command = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.tuple(name, fc.nat(9)).map(([path, text]) =>
      `mkdir -p "$(dirname '${path}')"; echo ${text} >> '${path}'`
    ),
  },
  fc.tuple(name, name).map(([from, to]) => `mv '${from}' '${to}'`),
  name.map((path) => `rm '${path}'`),
  name.map((path) => `chmod +x '${path}'`),
  name.map((path) => `ln -sf a '${path}'`),
  name.map((path) => String.raw`sed -i 's/$/\r/' '${path}'`),
  name.map((path) => `echo '/${path}' >> .gitignore`),
  name.map((path) => `git add -f '${path}'`),
  name.map((path) => `git update-index --skip-worktree '${path}'`),
  fc.constantFrom("echo '*' > src/.gitignore", "echo '* text' > .gitattributes", `git add -A; ${GIT} commit -qm work`),
);
const session = fc.array(
  fc.record({
    commands: fc.array(command, { minLength: 1, maxLength: 4 }),
    // A number is a kill that many milliseconds after the run's first request, wherever the run then is.
    ending: fc.oneof(fc.constantFrom("kill", "limit"), fc.integer({ min: 0, max: 900 })),
  }),
  { minLength: 1, maxLength: 3 },
);

/** The check passes only on a tree that has these files exactly as the model left them. */
const describe = (paths) =>
  `for f in ${
    paths.map((path) => `'${path}'`).join(" ")
  }; do test -x "$f" && echo x; cat "$f"; echo "$f"; done 2>/dev/null | cksum`;

Deno.test("exit 0 implies that the patch turns a fresh clone into a tree that passes", async () => {
  const outcomes = [];
  const watched = fc.uniqueArray(name, { minLength: 2, maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(session, watched, async (runs, paths) => {
      await using p = await repository({ files: { a: "a\n", b: "b\n", "src/c": "c\n" } });
      const expected = p.home.at("expected");
      const spec = { verify: { commands: [`test "$(${describe(paths)})" = "$(cat ${expected})"`] } };
      for (const [index, { commands, ending }] of runs.entries()) {
        const resume = index > 0 ? { resume: "latest" } : {};
        await p.home.write({
          "task.yaml": JSON.stringify(p.specWith({ ...spec, ...resume, max_iterations: ending === "limit" ? 1 : 9 })),
        });
        let timer;
        const work = () => {
          if (typeof ending === "number") timer = setTimeout(() => child.kill("SIGKILL"), ending);
          return shell(commands.join("; "));
        };
        const finish = () => {
          if (ending === "kill") child.kill("SIGKILL");
          return say("Done");
        };
        p.pending.splice(0, Infinity, work, finish);
        const child = p.spawn(["run", "--spec", p.home.at("task.yaml")], { stdout: "null", stderr: "null" });
        await child.status;
        clearTimeout(timer);
      }
      p.pending.length = 0;
      // Any run brings back what a killed one had put aside, even one that finds no session.
      await p.run({ resume: "missing" });
      await sh(`set +e; ${describe(paths)} > ${expected}`, p.work.path);
      const ended = await p.run({ ...spec, resume: "latest" });
      assert.equal(await sh("find . -name '.agentao-aside-*' ! -name '*-displaced'", p.work.path), "");
      outcomes.push(ended.outcome);
      if (ended.code === 0) await p.assertProved(ended);
      else assert.equal(ended.outcome, "outside_patch", ended.result.error.message);
    }),
    {
      seed: Number(Deno.env.get("AGENTAO_TEST_SEED") ?? 1),
      numRuns: Number(Deno.env.get("AGENTAO_TEST_RUNS") ?? 12),
      endOnFailure: true,
    },
  );
  assert.deepEqual(new Set(outcomes), new Set(["ok", "outside_patch"]));
});
