import assert from "node:assert/strict";
import { join } from "node:path";
import type { Environment, Spec } from "../../../mod.ts";
import { emptyFolder, writeFiles } from "../../files.ts";
import { root } from "../../shell.ts";
import type { Sample } from "../samples.ts";
import { calling, type Script, streaming, times } from "../script.ts";
import { CHECKOUT, MEMORIES, resetCheckout } from "../fixtures.ts";
import { REWRITE, VERIFY } from "./change_cases.ts";
import { type Case, command, play, type Scene, withVariables } from "./scene.ts";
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

/** Runs a batch with a row for each task, and checks that all of them succeeded. */
async function batch(scene: Scene, tasks: number, script: Script, spec: Partial<Spec> = {}): Promise<Sample> {
  const { place, server } = scene;
  const [rows, out] = [join(place.home, "rows.csv"), join(place.home, "results")];
  await Deno.writeTextFile(rows, ["item", ...times(tasks, (n) => `item-${n}`)].join("\n"));
  await emptyFolder(out);
  const file = await specFile(place, {
    prompt: "Look at {{ item }}.",
    parameters: [{ name: "item", required: true }],
    ...spec,
  });
  server.load({ ...script, conversations: tasks });
  const { sample } = await command(scene, ["batch", file, "--params", rows, "--out", out, "--quiet"]);
  server.checkedExchange();
  const statuses = [...Deno.readDirSync(out)].filter(({ name, isDirectory }) => isDirectory && !name.startsWith("."))
    .map(({ name }) => JSON.parse(Deno.readTextFileSync(join(out, name, "result.json"))).status);
  assert.deepEqual(statuses, times(tasks, () => "ok"));
  return sample;
}

/** Each task's check fails at first, which shows that it did not get the change of an earlier one. */
function batchInCheckout(name: string, title: string, variables: Environment): Case {
  return {
    name,
    title,
    unit: "files",
    counts: [500, 5000],
    through: [BINARY],
    fixture: CHECKOUT,
    prepare: ({ place }) => resetCheckout(place.cwd),
    run: (scene) => batch(withVariables(scene, variables), 10, calling([REWRITE]), { verify: VERIFY }),
  };
}

export const RUN_CASES: readonly Case[] = [
  {
    name: "stream",
    title: "A streamed answer",
    unit: "chunks",
    counts: [1, 20_000],
    through: [BINARY, LIBRARY, ACP],
    run: async (scene) => (await play(scene, streaming(scene.count))).sample,
  },
  {
    name: "resume",
    title: "Resuming a session",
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
    title: "Recall",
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
    title: "Activating a skill",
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
    title: "MCP calls",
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
    title: "A batch",
    unit: "tasks",
    counts: [10, 100],
    through: [BINARY],
    prepare: ({ place }) => writeFiles(place.cwd, NOTE_FILES),
    run: (scene) => batch(scene, scene.count, calling([])),
  },
  batchInCheckout("batch-overlays", "10 proved tasks, in overlays", {}),
  batchInCheckout("batch-copies", "10 proved tasks, in copies", { AGENTAO_KERNEL_SANDBOX: "no-namespaces" }),
  {
    name: "report",
    title: "The HTML report",
    unit: "calls",
    counts: [100, 2000],
    through: [BINARY],
    prepare: (scene) => longRun(scene, { replay: true }),
    async run(scene) {
      const page = join(scene.place.home, "report.html");
      await Deno.writeTextFile(page, "");
      const { sample } = await command(scene, ["replay", "report", "latest", "--out", page]);
      assert.equal((await Deno.readTextFile(page)).match(/This is note \d+\./g)?.length, scene.count);
      return sample;
    },
  },
];
