import assert from "node:assert/strict";
import { cp } from "node:fs/promises";
import manifest from "../../deno.json" with { type: "json" };
import { writeArchive, writeChecksums } from "../../scripts/release/archive.ts";
import { noLandlock } from "../sandbox/support.ts";
import { program, project, root } from "../support/program.ts";
import { outputOf } from "./batch_support.ts";

const isBinary = program.length === 1;

Deno.test("the manual's commands check a release archive and install a program that repairs a project", {
  ignore: noLandlock || !isBinary,
}, async () => {
  await using it = await project({ homeFiles: { "bin/": "", "downloads/": "" } });
  const [bin, downloads] = [it.home.at("bin"), it.home.at("downloads")];
  const name = `agentao-${manifest.version}-x86_64-unknown-linux-gnu`;
  const file = await writeArchive(downloads, { name, program: program[0], notices: "Notices" });
  await writeChecksums(downloads, [file]);
  const [, commands] = /archive\n\n```sh\n([^]*?)```/.exec(await Deno.readTextFile(`${root}docs/install.md`));
  const install = () => outputOf(["sh", "-c", commands.replace("/usr/local/bin", bin)], { cwd: downloads });

  const intact = await Deno.readFile(`${downloads}/${file}`);
  await Deno.writeTextFile(`${downloads}/${file}`, "\0", { append: true });
  await assert.rejects(install, /FAILED/);
  assert.deepEqual([...Deno.readDirSync(bin)], []);

  await Deno.writeFile(`${downloads}/${file}`, intact);
  await install();
  const unpacked = [...Deno.readDirSync(`${downloads}/${name}`)].map((entry) => entry.name);
  assert.deepEqual(unpacked.sort(), ["LICENSE", "THIRD-PARTY-NOTICES.txt", "agentao"]);

  const example = `${root}examples/fix-tests`;
  await cp(`${example}/project`, it.work.path, { recursive: true });
  const repair = [`${bin}/agentao`, "run", "--spec", `${example}/task.yaml`, "--playback", `${example}/replies.jsonl`];
  await outputOf(repair, { cwd: it.work.path, clearEnv: true, env: { PATH: it.environment.PATH, HOME: it.home.path } });
  await outputOf(["sh", "tests/run.sh"], { cwd: it.work.path });
});
