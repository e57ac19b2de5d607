import assert from "node:assert/strict";
import { join } from "node:path";
import type { Spec } from "../../../mod.ts";
import { emptyFolder, writeFiles } from "../../files.ts";
import { root } from "../../shell.ts";
import { AGENTAO } from "../peers/manners.ts";
import { type Call, calling, streaming, times } from "../script.ts";
import { CHECKOUT, MEMORIES, sourcePath, sourceText } from "../fixtures.ts";
import { type Case, command, play, type Scene } from "./scene.ts";
import { NOTE_FILES, readingNote } from "./tool_cases.ts";
import { ACP, BINARY, LIBRARY, specFile } from "./ways.ts";

const FIRST_PROMPT = "This is where the session began.";
const CALLS_PER_REPLY = 25;

/** Leaves a session of `count` calls behind. */
async function longRun(scene: Scene, spec: Partial<Spec> = {}): Promise<void> {
  await writeFiles(scene.place.cwd, NOTE_FILES);
  const steps = times(
    scene.count / CALLS_PER_REPLY,
    (step) => times(CALLS_PER_REPLY, (n) => readingNote(step * CALLS_PER_REPLY + n)),
  );
  await play(scene, { ...calling([]), steps }, { prompt: FIRST_PROMPT, ...spec });
}

/** One file of a large repository is rewritten, which `changes` and the patch have to show. */
function changing(name: string, rewriting: (path: string) => Omit<Call, "expect">): Case {
  return {
    name,
    unit: "files",
    counts: [500, 50_000],
    through: [BINARY, LIBRARY],
    fixture: CHECKOUT,
    async run(scene) {
      const [path, patch] = [sourcePath(0), join(scene.place.home, "change.patch")];
      await writeFiles(scene.place.cwd, [[path, sourceText(0)]]);
      const write = { ...rewriting(path), expect: "" };
      const { sample, envelope } = await play(scene, calling([write]), { output: { patch } });
      assert.deepEqual(envelope?.changes, [{ path, kind: "modified" }]);
      assert.match(await Deno.readTextFile(patch), /^\+rewritten$/m);
      return sample;
    },
  };
}

export const RUN_CASES: readonly Case[] = [
  {
    name: "stream",
    unit: "chunks",
    counts: [1, 20_000],
    through: [BINARY, LIBRARY, ACP],
    run: async (scene) => (await play(scene, streaming(scene.count))).sample,
  },
  changing("write", (path) => ({ name: "write_file", args: { file_path: path, content: "rewritten\n" } })),
  changing("snapshot", (path) => AGENTAO.command(`echo rewritten >${path}`)),
  {
    name: "resume",
    unit: "calls",
    counts: [100, 2000],
    through: [BINARY, LIBRARY],
    prepare: longRun,
    async run(scene) {
      const { sample, lastRequest } = await play(scene, calling([]), { resume: "latest" });
      assert.ok(lastRequest.includes(FIRST_PROMPT), "the session's start was not sent");
      assert.equal(lastRequest.match(/"tool_call_id"/g)?.length, scene.count);
      return sample;
    },
  },
  {
    name: "memories",
    unit: "memories",
    counts: [100, 10_000],
    through: [BINARY, LIBRARY, ACP],
    fixture: MEMORIES,
    async run(scene) {
      const wanted = scene.count / 2;
      const { sample, lastRequest } = await play(scene, calling([]), {
        prompt: `Where is service${wanted} deployed from?`,
      });
      assert.ok(lastRequest.includes(`branch-${wanted}-main`), "the memory was not recalled");
      return sample;
    },
  },
  {
    name: "skills",
    unit: "skills",
    counts: [10, 200],
    through: [BINARY, LIBRARY, ACP],
    prepare: ({ place, count }) =>
      writeFiles(
        place.cwd,
        times(count, (n) => [
          // One folder may hold 1,000.
          `${n < 1000 ? "skills" : ".agents/skills"}/routine-${n}/SKILL.md`,
          `---\ndescription: Carry out routine ${n}. Use when asked for it.\n---\n${
            `A step of routine ${n}.\n`.repeat(100)
          }`,
        ]),
      ),
    async run(scene) {
      const last = scene.count - 1;
      const activate = {
        name: "activate_skill",
        args: { skill_name: `routine-${last}` },
        expect: "Activated",
      };
      const { sample, lastRequest } = await play(scene, calling([activate]));
      assert.ok(lastRequest.includes(`A step of routine ${last}.`), "the skill's text was not sent");
      return sample;
    },
  },
  {
    name: "mcp",
    unit: "calls",
    counts: [10, 200],
    through: [BINARY, LIBRARY],
    async run(scene) {
      const args = ["run", "--allow-all", "--no-config", join(root, "tests/support/mcp_server.ts"), "{}"];
      const mcp_servers = { bench: { command: Deno.execPath(), args, trust: true, required: true } };
      const calls = times(scene.count, (n) => ({ name: "mcp_bench_echo", args: { n }, expect: "echo was called" }));
      return (await play(scene, calling(calls), { mcp_servers })).sample;
    },
  },
  {
    name: "batch",
    unit: "tasks",
    counts: [10, 200],
    through: [BINARY],
    prepare: ({ place }) => writeFiles(place.cwd, NOTE_FILES),
    async run(scene) {
      const { count, place, server } = scene;
      const [rows, out] = [join(place.home, "rows.csv"), join(place.home, "results")];
      await Deno.writeTextFile(rows, ["item", ...times(count, (n) => `item-${n}`)].join("\n"));
      await emptyFolder(out);
      const spec = await specFile(place, {
        prompt: "Look at {{ item }}.",
        parameters: [{ name: "item", required: true }],
      });
      server.load(calling([]));
      const sample = await command(scene, ["batch", spec, "--params", rows, "--out", out, "--quiet"]);
      server.checkedExchange(count);
      const statuses = [...Deno.readDirSync(out)].filter(({ name, isDirectory }) =>
        isDirectory && !name.startsWith(".")
      )
        .map(({ name }) => JSON.parse(Deno.readTextFileSync(join(out, name, "result.json"))).status);
      assert.deepEqual(statuses, times(count, () => "ok"));
      return sample;
    },
  },
  {
    name: "report",
    unit: "calls",
    counts: [100, 2000],
    through: [BINARY],
    prepare: (scene) => longRun(scene, { replay: true }),
    async run(scene) {
      const page = join(scene.place.home, "report.html");
      await Deno.writeTextFile(page, "");
      const sample = await command(scene, ["replay", "report", "latest", "--out", page]);
      assert.equal((await Deno.readTextFile(page)).match(/This is note \d+\./g)?.length, scene.count);
      return sample;
    },
  },
];
