// The library in somebody else's project, with that project's configuration and flags.
import assert from "node:assert/strict";
import { dirname } from "node:path";
import { git, outputOf } from "../e2e/batch_support.ts";
import { noLandlock } from "../sandbox/support.ts";
import { callTool, modelServer, say } from "../support/model_server.ts";
import { project, root } from "../support/program.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { deno, FLAGS } from "./support.ts";

const HOST = `import { Agentao } from "./agentao/mod.ts";
  try {
    await using agent = new Agentao({ workingDirectory: "work", model: "m", baseUrl: Deno.args[0], maxAttempts: 1 });
    console.log(await agent.chat("Go"), (await agent.enforcement()).kernel !== "none");
  } catch (error) {
    console.log("Caught: " + error.message);
  }`;

/** Commits the files as they are now, whether or not they are in a repository, and clones that by its URL. */
async function cloneInto(folder, path) {
  await git(folder.path, "init", "--quiet", "--bare", "origin.git");
  const origin = ["--git-dir", folder.at("origin.git"), "--work-tree", root];
  await git(root, ...origin, "add", "--all");
  await git(root, ...origin, "commit", "--quiet", "--message=All");
  await git(folder.path, "clone", "--quiet", `file://${folder.at("origin.git")}`, path);
}

/** Has the agent search and run a command, and answers "Found" if both worked. */
function needleServer() {
  const steps = [
    callTool("search_file_content", { pattern: "needle" }),
    callTool("run_shell_command", { command: "cat a.txt" }),
  ];
  return modelServer(({ messages }) => {
    const results = messages.filter(({ role }) => role === "tool");
    return steps[results.length] ??
      say(results.every(({ content }) => content.includes("a needle")) ? "Found" : JSON.stringify(results));
  });
}

Deno.test("a clone runs the demo, and a project imports it; a missing flag is an error that names it", {
  ignore: noLandlock,
}, async () => {
  await using folder = await tempWorkspace({
    "app/deno.json": "{}",
    "app/main.ts": HOST,
    "app/work/a.txt": "a needle",
  });
  await cloneInto(folder, "app/agentao");

  await using site = await project();
  const { PATH, HOME, DENO_DIR } = site.environment;
  const env = { PATH: `${dirname(Deno.execPath())}:${PATH}`, HOME, DENO_DIR, AGENTAO_DENO_VERSION: Deno.version.deno };
  const demo = ["sh", "-c", "scripts/deno task demo"];
  assert.match(await outputOf(demo, { cwd: folder.at("app/agentao"), clearEnv: true, env }), /exited with 0/);

  await using server = needleServer();
  const run = (flags) => deno(["--no-lock", ...flags], "main.ts", { cwd: folder.at("app"), args: [server.url] });

  assert.deepEqual(await run(FLAGS), { code: 0, stdout: "Found true\n", stderr: "" });
  await Promise.all(FLAGS.map(async (missing) => {
    const { code, stdout, stderr } = await run(FLAGS.filter((flag) => flag !== missing));
    assert.deepEqual([code, stderr], [0, ""]);
    assert.match(stdout, new RegExp(`^Caught: .*${missing}`), `${missing}: ${stdout}`);
  }));
});

Deno.test("the documented command works beside a package.json, and leaves the project's node_modules alone", {
  ignore: noLandlock,
}, async () => {
  const manual = await Deno.readTextFile(`${root}docs/embedding.md`);
  const flags = /^deno run ([^`]+) main\.ts$/m.exec(manual)[1].match(/--\S+/g);
  await using folder = await tempWorkspace({
    "app/package.json": '{"type": "module"}',
    "app/main.ts": HOST,
    "app/work/a.txt": "a needle",
  });
  await cloneInto(folder, "app/agentao");
  await using server = needleServer();
  const run = (flags) => deno(["--no-lock", ...flags], "main.ts", { cwd: folder.at("app"), args: [server.url] });
  const found = { code: 0, stdout: "Found true\n", stderr: "" };

  assert.deepEqual(await run(flags), found);
  await folder.write({ "app/deno.json": "{}" });
  assert.deepEqual(await run(flags), found);
  await folder.write({ "app/node_modules/zod/package.json": '{"name": "zod", "version": "3.0.0"}' });
  assert.deepEqual(await run(flags), found);
  await Deno.remove(folder.at("app/deno.json"));
  assert.deepEqual(await run(flags), found);

  assert.match((await run(FLAGS)).stderr, /Could not find a matching package.*"nodeModulesDir"/);
  await folder.write({ "app/deno.json": '{"nodeModulesDir": "none"}' });
  assert.deepEqual(await run(FLAGS), found);
  assert.deepEqual([...Deno.readDirSync(folder.at("app/node_modules"))].map(({ name }) => name), ["zod"]);
});
