import assert from "node:assert/strict";
import { join } from "node:path";
import type { Spec } from "../../../mod.ts";
import { writeFiles } from "../../files.ts";
import { measure } from "../measure.ts";
import { residentMbBelow } from "../memory.ts";
import { AGENTAO } from "../peers/manners.ts";
import { median, type Sample } from "../samples.ts";
import { type Call, calling, echoing, type Script, times } from "../script.ts";
import { LINES_PER_MEGABYTE, LOG, LOG_FILE, MARKERS, TREE, writeLog } from "../fixtures.ts";
import { type Case, play, type Scene, withVariables } from "./scene.ts";
import { ACP, BINARY, LIBRARY } from "./ways.ts";

/** A run that cannot write takes no snapshot, which has a case of its own. */
const READ_ONLY: Partial<Spec> = { permission_mode: "read-only" };
/** A window that a long run fills, as a real one does. Otherwise each request would carry all the steps before it. */
const STEPPING_CONTEXT_TOKENS = 32_768;

/** Three calls, so that the usual step leaves out the first one's start of the sandbox, and the same in bare ripgrep. */
function searching(
  name: string,
  title: string,
  query: (index: number) => { call: Omit<Call, "expect">; ripgrep: string[] },
): Case {
  return {
    name,
    title,
    unit: "files",
    counts: [1000, 100_000],
    through: [BINARY, LIBRARY, ACP],
    fixture: TREE,
    async run(scene) {
      const [queries, matches] = [times(3, query), scene.count / MARKERS];
      const bare: number[] = [];
      for (const { ripgrep } of queries) {
        const argv = [scene.tools.ripgrep, "--no-config", "--hidden", ...ripgrep, "."];
        const { sample, output } = await measure({ ...scene.place, argv });
        assert.equal(output.trimEnd().split("\n").length, matches);
        bare.push(sample.wallMs);
      }
      const script = calling(queries.map(({ call }) => ({ ...call, expect: `Found ${matches} ` })));
      return { ...(await play(scene, script, READ_ONLY)).sample, bareMs: median(bare) };
    },
  };
}

async function readingPage(scene: Scene, megabyte: number): Promise<Sample> {
  const args = { file_path: LOG_FILE, offset: megabyte * LINES_PER_MEGABYTE + 1, limit: 200 };
  const script = calling([{ name: "read_file", args, expect: `megabyte ${megabyte} starts` }]);
  return (await play(scene, script, READ_ONLY)).sample;
}

const PAGING = { unit: "MB", counts: [10, 1000], through: [BINARY, LIBRARY], fixture: LOG } as const;
const countLines = ({ place }: Scene) => measure({ ...place, argv: ["wc", "--lines", LOG_FILE] });

function echoingCall(index: number): Call {
  const { command, expect } = echoing(index);
  return { ...AGENTAO.command(command), expect };
}

function commanding(name: string, title: string, sandboxed: boolean): Case {
  return {
    name,
    title,
    unit: "commands",
    counts: [9, 90],
    through: sandboxed ? [BINARY, LIBRARY, ACP] : [BINARY],
    async run(scene) {
      const calls = times(scene.count, echoingCall);
      const { sample, envelope } = await play(
        scene,
        calling(calls),
        sandboxed ? {} : { permission_mode: "full-access" },
      );
      if (envelope) assert.equal(envelope.enforcement?.kernel, sandboxed ? "landlock" : "none");
      return sample;
    },
  };
}

const NOTES = 100;
export const NOTE_FILES: readonly [string, string][] = times(NOTES, (n) => [`note-${n}.txt`, `This is note ${n}.\n`]);

/** No two of these calls are the same, so none is taken for a loop. */
export const readingNote = (index: number): Call => ({
  name: "read_file",
  args: { file_path: `note-${index % NOTES}.txt`, limit: 10 + Math.floor(index / NOTES) },
  expect: `This is note ${index % NOTES}.`,
});

function stepping(name: string, title: string, spec: Partial<Spec>): Case {
  return {
    name,
    title,
    unit: "reads",
    counts: [100, 1000],
    through: spec.permission_mode ? [BINARY] : [BINARY, LIBRARY],
    prepare: ({ place }) => writeFiles(place.cwd, NOTE_FILES),
    run: (scene) => playInWindow(scene, calling(times(scene.count, readingNote)), spec),
  };
}

async function playInWindow(scene: Scene, script: Script, spec: Partial<Spec> = {}): Promise<Sample> {
  const narrowed = withVariables(scene, { AGENTAO_CONTEXT_TOKENS: String(STEPPING_CONTEXT_TOKENS) });
  return (await play(narrowed, { ...script, summary: "Notes were read." }, spec)).sample;
}

/** Memory rises and falls with each garbage collection, so it is read often, and each tenth of the run gives its peak. */
const STEPS_PER_READING = 20;

const LONG_RUN: Case = {
  name: "long-run",
  title: "A long run, every tenth step a command",
  unit: "steps",
  counts: [1000, 10_000],
  through: [BINARY],
  prepare: ({ place }) => writeFiles(place.cwd, NOTE_FILES),
  async run(scene) {
    const tenthsMb = times(10, () => 0);
    function observe(_body: Uint8Array, index: number): void {
      if (index % STEPS_PER_READING !== STEPS_PER_READING - 1) return;
      const tenth = Math.floor(10 * index / scene.count);
      tenthsMb[tenth] = Math.max(tenthsMb[tenth]!, residentMbBelow(Deno.pid));
    }
    const calls = times(scene.count, (step) => step % 10 === 0 ? echoingCall(step) : readingNote(step));
    return { ...await playInWindow(scene, { ...calling(calls), observe }), tenthsMb };
  },
};

export const TOOL_CASES: readonly Case[] = [
  searching("search", "Three searches", (index) => ({
    call: { name: "search_file_content", args: { pattern: `marker_${index}_` } },
    ripgrep: ["--line-number", "--fixed-strings", `marker_${index}_`],
  })),
  searching("glob", "Three globs", (index) => ({
    call: { name: "glob", args: { pattern: `**/*.kind${index}` } },
    ripgrep: ["--files", `--glob=*.kind${index}`],
  })),
  { ...PAGING, name: "first-page", title: "The first page of a file", run: (scene) => readingPage(scene, 0) },
  {
    ...PAGING,
    name: "last-page",
    title: "The last page of a file",
    // This brings the file into the page cache, if it fits there.
    prepare: countLines,
    run: async (scene) => ({
      bareMs: (await countLines(scene)).sample.wallMs,
      ...await readingPage(scene, scene.count - 1),
    }),
  },
  {
    name: "edit",
    title: "An edit",
    unit: "MB",
    counts: [1, 20],
    through: [BINARY, LIBRARY, ACP],
    async run(scene) {
      await writeLog(scene.place.cwd, scene.count);
      const args = { file_path: LOG_FILE, old_text: "the end", new_text: "the finish" };
      const { sample } = await play(scene, calling([{ name: "replace", args, expect: "Replaced" }]));
      const edited = await Deno.readFile(join(scene.place.cwd, LOG_FILE));
      assert.match(new TextDecoder().decode(edited.subarray(scene.count * 1e6)), /^the finish\.{92}\n$/);
      return sample;
    },
  },
  {
    name: "output",
    title: "A command's output",
    unit: "MB",
    counts: [10, 1000],
    through: [BINARY, LIBRARY, ACP],
    async run(scene) {
      const { command, expect } = echoing(0);
      const flood = `yes 'one more line of a long build log' | head -c ${scene.count}000000; ${command}`;
      return (await play(scene, calling([{ ...AGENTAO.command(flood), expect }]))).sample;
    },
  },
  stepping("steps", "Reads, in a 32k window", {}),
  stepping("steps-unconfined", "Reads in `full-access`", { permission_mode: "full-access" }),
  LONG_RUN,
  commanding("commands", "Commands", true),
  commanding("commands-unconfined", "Commands in `full-access`", false),
];
