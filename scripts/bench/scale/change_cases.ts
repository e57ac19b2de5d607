// What makes, proves and delivers a change.
import assert from "node:assert/strict";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Spec } from "../../../mod.ts";
import { emptyFolder, writeFiles } from "../../files.ts";
import { CHECKOUT, NODE_PROJECT, resetCheckout, sourcePath, sources, sourceText } from "../fixtures.ts";
import { AGENTAO } from "../peers/manners.ts";
import type { Sample } from "../samples.ts";
import { type Call, calling, echoing, type Script, times } from "../script.ts";
import { type Case, EVERY_SIZE, play, type Scene } from "./scene.ts";
import { ACP, BINARY, LIBRARY } from "./ways.ts";

const PATH = sourcePath(0);
const TRIES = 3;

export const REWRITE: Call = { name: "write_file", args: { file_path: PATH, content: "rewritten\n" }, expect: PATH };
export const VERIFY = { commands: [`grep -q rewritten ${PATH}`], before: "fail" } satisfies Spec["verify"];

/** Plays a script that rewrites one file of a checkout, which the check, `changes` and the patch have to show. */
async function prove(scene: Scene, script: Script, spec: Partial<Spec>): Promise<Sample> {
  const patch = join(scene.place.home, "change.patch");
  await resetCheckout(scene.place.cwd);
  const { sample, envelope } = await play(scene, script, { verify: VERIFY, output: { patch }, ...spec });
  assert.deepEqual(envelope?.changes, [{ path: PATH, kind: "modified" }]);
  assert.deepEqual(envelope.verification?.map(({ exit_code }) => exit_code), [0]);
  assert.deepEqual(
    envelope.candidates?.map(({ status }) => status) ?? [],
    times(spec.candidates ? TRIES : 0, () => "ok"),
  );
  assert.match(await Deno.readTextFile(patch), /^\+rewritten$/m);
  return sample;
}

/** With `pick: smallest` every try runs, is checked and is undone, and then the winner's change is brought back. */
function trying(name: string, title: string, parallel: number): Case {
  return {
    name,
    title,
    unit: "files",
    counts: [500, 5000],
    sizes: EVERY_SIZE,
    through: parallel > 1 ? [BINARY] : [BINARY, LIBRARY],
    fixture: CHECKOUT,
    run: (scene) =>
      prove(scene, { ...calling([REWRITE]), conversations: TRIES }, {
        candidates: { count: TRIES, pick: "smallest", parallel },
      }),
  };
}

const PATCH_FOLDER = "patched";
const hunkFor = (line: string) => `@@\n-${line}\n+${line} // patched\n`;

/** Applies a patch that has a hunk for each of these lines of a file. */
async function patching(scene: Scene, files: readonly { path: string; text: string; lines: string[] }[]) {
  const folder = join(scene.place.cwd, PATCH_FOLDER);
  await emptyFolder(folder);
  await writeFiles(folder, files.map(({ path, text }) => [path, text]));
  const sections = files.map(({ path, lines }) =>
    `*** Update File: ${PATCH_FOLDER}/${path}\n${lines.map(hunkFor).join("")}`
  );
  const input = `*** Begin Patch\n${sections.join("")}*** End Patch\n`;
  const { sample } = await play(scene, calling([{ name: "apply_patch", args: { input }, expect: files[0]!.path }]));
  for (const { path, lines } of files) {
    assert.deepEqual(Deno.readTextFileSync(join(folder, path)).match(/^.*(?= \/\/ patched$)/gm), lines);
  }
  return sample;
}

const PATCHING = { sizes: EVERY_SIZE, through: [BINARY, LIBRARY, ACP] };

export const CHANGE_CASES: readonly Case[] = [
  {
    name: "proof",
    title: "A proof, with protected files",
    unit: "files",
    counts: [500, 10_000],
    sizes: EVERY_SIZE,
    through: [BINARY, LIBRARY],
    fixture: CHECKOUT,
    run: (scene) => prove(scene, calling([REWRITE]), { verify: { ...VERIFY, protect: ["package-0/module-1/**"] } }),
  },
  {
    name: "proof-ignored",
    title: "A proof that sets a file aside",
    unit: "ignored files",
    counts: [1000, 10_000],
    sizes: EVERY_SIZE,
    through: [BINARY, LIBRARY],
    fixture: NODE_PROJECT,
    async run(scene) {
      const [stray, { command, expect }] = ["node_modules/stray.js", echoing(0)];
      const write = { ...AGENTAO.command(`echo rewritten | tee ${PATH} ${stray} && ${command}`), expect };
      // The check passes only while the ignored file is out of the way.
      const verify = { ...VERIFY, commands: [`${VERIFY.commands[0]} && test ! -e ${stray}`] };
      return await prove(scene, calling([write]), { verify })
        .finally(() => rm(join(scene.place.cwd, stray), { force: true }));
    },
  },
  {
    ...PATCHING,
    name: "patch-files",
    title: "`apply_patch`, two hunks a file",
    unit: "files",
    counts: [5, 200],
    run: (scene) =>
      patching(
        scene,
        [...sources(scene.count)].map(([path, text]) => ({ path, text, lines: text.match(/^.*value[28] .*/gm)! })),
      ),
  },
  {
    ...PATCHING,
    name: "patch-hunks",
    title: "`apply_patch`, one file",
    unit: "hunks",
    counts: [10, 500],
    run(scene) {
      const text = times(scene.count, sourceText).join("");
      return patching(scene, [{ path: "long.ts", text, lines: text.match(/^.*value5 .*/gm)! }]);
    },
  },
  trying("candidates", `${TRIES} candidates in turn`, 1),
  trying("candidates-parallel", `${TRIES} candidates side by side`, TRIES),
];
