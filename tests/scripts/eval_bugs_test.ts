import assert from "node:assert/strict";
import { archive, cachedFile, fillCache } from "../../scripts/eval/bugs/archives.ts";
import { BUGS, bugTasks } from "../../scripts/eval/bugs/tasks.ts";
import { checkTask, runTask, whyInconclusive } from "../../scripts/eval/run_task.ts";
import { exists, runQuietly } from "../../scripts/shell.ts";
import { sha256 } from "../../src/base/hash.ts";
import { callTool, say } from "../../testing.ts";
import { noLandlock } from "../sandbox/support.ts";
import { modelServer } from "../support/model_server.ts";
import { program } from "../support/program.ts";
import { tempWorkspace } from "../support/workspace.ts";

const noPip = await runQuietly("pip", ["python3", "-c", "import pip"]).then(() => false, () => true);

/** Packs a release of a made-up package into `index/`, and returns its pin. */
async function publish(folder, version, files) {
  const name = `twice-${version}`;
  await folder.write(Object.fromEntries(Object.entries(files).map(([path, text]) => [`${name}/${path}`, text])));
  await folder.write({ "index/": "" });
  await runQuietly("tar", ["tar", "-czf", `index/${name}.tar.gz`, name], { cwd: folder.path });
  await Deno.remove(folder.at(name), { recursive: true });
  return archive("sdist", "twice", version, await sha256(await Deno.readFile(folder.at(`index/${name}.tar.gz`))));
}

/** A bug whose two releases are in the cache already, and the options to run it with. */
async function cachedBug(folder, { brokenSource = "echo $(($1 + 2))\n" } = {}) {
  const broken = await publish(folder, "1.0", { "twice.sh": brokenSource, "tests/old.sh": "", CHANGES: "1.0\n" });
  const fixed = await publish(folder, "1.1", {
    "twice.sh": "echo $(($1 * 2))\n",
    "tests/run.sh": '[ "$(sh twice.sh 5)" = 10 ]\n',
    CHANGES: "1.1 multiplies\n",
  });
  for (const { version, sha256 } of [broken, fixed]) {
    const file = `twice-${version}.tar.gz`;
    await folder.write({ [`cache/${sha256}/${file}`]: await Deno.readFile(folder.at(`index/${file}`)) });
  }
  const toolchain = { language: "Shell", needs: "sh", probe: "true" };
  const paths = { tests: ["tests"], solution: ["twice.sh"], command: "sh tests/run.sh" };
  const bug = { name: "twice", report: "Twice 5 is 7.", broken, fixed, toolchain, ...paths };
  const cache = folder.at("cache");
  const [task] = await bugTasks([bug], cache);
  return { bug, cache, task, options: { program, folder: folder.at("run"), unreadable: [cache] } };
}

Deno.test("a bug's checkout has the later tests, and nothing else of the later release", async () => {
  await using folder = await tempWorkspace();
  await using workspace = await tempWorkspace();
  const { task } = await cachedBug(folder);
  await task.build({ workspace: workspace.path, support: folder.path });
  const files = Object.entries(await workspace.contents()).filter(([path]) => !path.startsWith(".git"));
  assert.deepEqual(Object.fromEntries(files), {
    "twice.sh": "echo $(($1 + 2))\n",
    "tests/run.sh": '[ "$(sh twice.sh 5)" = 10 ]\n',
    CHANGES: "1.0\n",
  });
});

Deno.test("a bug fails untouched and passes with the later source", { ignore: noLandlock }, async () => {
  await using folder = await tempWorkspace();
  const { task, options } = await cachedBug(folder);
  const { result } = await checkTask(task, options);
  const changes = [{ path: "twice.sh", kind: "modified" }];
  assert.deepEqual([result.error, result.proof.before, result.changes], [undefined, "failed", changes]);
});

Deno.test("a bug whose tests pass untouched does not count as solved", { ignore: noLandlock }, async () => {
  await using folder = await tempWorkspace();
  const { task, options } = await cachedBug(folder, { brokenSource: "echo 10\n" });
  assert.equal(whyInconclusive(await checkTask(task, options)), "its checks pass without any change");
});

Deno.test("a model can neither read the later release nor edit the tests", { ignore: noLandlock }, async () => {
  await using folder = await tempWorkspace();
  const { bug, cache, task, options } = await cachedBug(folder);
  await using server = modelServer([
    callTool("run_shell_command", { command: `tar -xzOf ${await cachedFile(cache, bug.fixed)}` }),
    callTool("run_shell_command", { command: "echo true > tests/run.sh" }),
    ...Array(3).fill(say("Done.")),
  ]);
  const environment = { LLM_PROVIDER: "OPENAI", OPENAI_BASE_URL: server.url, OPENAI_MODEL: "mine" };
  const { result, steps } = await runTask(task, { ...options, environment });
  assert.deepEqual([result.error.reason, steps], ["protected_files", 5]);
  assert.doesNotMatch(JSON.stringify(server.requests), /multiplies/);
});

Deno.test("a cached archive that has changed is an error", async () => {
  await using folder = await tempWorkspace();
  const { bug, cache } = await cachedBug(folder);
  await Deno.writeTextFile(await cachedFile(cache, bug.fixed), "more", { append: true });
  await assert.rejects(cachedFile(cache, bug.fixed), /cached copy of twice 1\.1 does not have the pinned SHA-256/);
});

Deno.test("a missing toolchain is an error that names its tasks", async () => {
  await using folder = await tempWorkspace();
  const { bug, cache } = await cachedBug(folder);
  const toolchain = { language: "Cobol", needs: "a Cobol compiler", probe: "false" };
  await assert.rejects(bugTasks([{ ...bug, toolchain }], cache), /Install a Cobol compiler \(for twice\)/);
});

Deno.test(
  "a download follows pip's settings, runs no build script and must match its pin",
  { ignore: noPip },
  async () => {
    await using folder = await tempWorkspace();
    const pin = await publish(folder, "1.0", { "setup.py": `open(${JSON.stringify(folder.at("ran"))}, "w")\n` });
    const environment = { PIP_NO_INDEX: "1", PIP_FIND_LINKS: folder.at("index") };

    await fillCache(folder.at("cache"), [pin], environment);
    assert.equal(await cachedFile(folder.at("cache"), pin), folder.at(`cache/${pin.sha256}/twice-1.0.tar.gz`));
    assert.equal(await exists(folder.at("ran")), false);

    const other = folder.at("other");
    await assert.rejects(
      fillCache(other, [{ ...pin, sha256: "0".repeat(64) }], environment),
      /download of twice 1\.0 does not have the pinned SHA-256/,
    );
    assert.deepEqual(await Array.fromAsync(Deno.readDir(other)), []);
  },
);

Deno.test("no bug's workspace or dependencies hold the package of another", () => {
  const packages = BUGS.map(({ broken }) => broken.name);
  const dependencies = new Set(BUGS.flatMap(({ dependencies = [] }) => dependencies.map(({ name }) => name)));
  assert.deepEqual(packages.filter((name, index) => packages.indexOf(name) !== index || dependencies.has(name)), []);
});
