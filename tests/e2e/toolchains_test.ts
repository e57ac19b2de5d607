// Each toolchain works confined with no settings, against a registry of the test's own, and an honest fix is proved.
import assert from "node:assert/strict";
import { join } from "node:path";
import { findProgram } from "../../src/os/process/process.ts";
import { GIT_IDENTITY, noLandlock } from "../sandbox/support.ts";
import { say } from "../support/model_server.ts";
import { finished, project } from "../support/program.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { FIX, shell } from "./proof_support.ts";
import { allowingCommands, giveTo, USERS } from "./sandbox_support.ts";
import { PROJECTS } from "./toolchain_projects.ts";

const { as } = USERS.findLast(({ ignore }) => !ignore);
const RUSTUP_HOME = Deno.env.get("RUSTUP_HOME") ?? join(Deno.env.get("HOME") ?? "/", ".rustup");
const TOOLS = { PATH: Deno.env.get("PATH"), RUSTUP_HOME, ...GIT_IDENTITY };

/** Tries to change every file of the user's caches, through the links in the private ones. */
const POISON = `find -L "$TMPDIR/cache" -type f -exec sh -c 'for f; do
  case $(realpath "$f") in "$REAL_HOME"/*) echo poison 2>/dev/null >>"$f";; esac; done; true' sh {} +`;

// Deno keeps its own cache in the home folder when it runs our bundle.
const CHECKSUMS =
  "cd; find . -type f ! -path './.agentao/*' ! -path './.cache/deno/*' ! -name task.yaml -exec cksum {} + | sort";

function runAsUser(script, cwd, variables) {
  // Java takes the home folder from the list of users, where it is not the test's own.
  const env = { ...variables, JAVA_TOOL_OPTIONS: `-Duser.home=${variables.HOME}` };
  const options = { args: ["-ec", script], cwd, env, clearEnv: true, stdout: "piped", stderr: "piped", ...as };
  return finished(new Deno.Command("/bin/sh", options).spawn());
}

async function isInstalled(needs) {
  await using home = await tempWorkspace();
  await giveTo(as, home);
  return (await runAsUser(`${needs} && python3 -V && git --version`, "/", { ...TOOLS, HOME: home.path })).code === 0;
}

async function toolchainScene({ publish, files, homeFiles }, commands) {
  const published = await tempWorkspace();
  const registry = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const path = decodeURIComponent(new URL(request.url).pathname).replace(/\/$/, "/index.html");
    const body = await Deno.readFile(published.at(`.${path}`)).catch(() => undefined);
    const type = path.endsWith(".html")
      ? "text/html"
      : /\.\w+$/.test(path)
      ? "application/octet-stream"
      : "application/json";
    const headers = { "content-type": type, "cache-control": "max-age=3600", etag: '"1"' };
    return body ? new Response(body, { headers }) : new Response(null, { status: 404 });
  });
  const url = `http://127.0.0.1:${registry.addr.port}`;
  const inApp = Object.entries({ ...files(url), "src/answer.txt": "41\n" }).map((
    [path, text],
  ) => [`app/${path}`, text]);
  const scene = await project({
    files: Object.fromEntries(inApp),
    homeFiles: homeFiles?.(url),
    replies: [...commands.map(shell), say("Done")],
    env: { ...TOOLS, URL: url, ...as.uid && { DENO_DIR: undefined } },
  });
  await giveTo(as, published, scene.work, scene.home);
  const cwd = scene.work.at("app");
  async function step(script, folder = cwd) {
    const { code, stdout, stderr } = await runAsUser(script, folder, { ...TOOLS, HOME: scene.home.path, URL: url });
    assert.equal(code, 0, `${script}\n${stdout}${stderr}`);
    return stdout;
  }
  await step(publish, published.path);

  /** Runs the task, which has to be proved and to leave the user's home as it was. */
  async function prove(check, more) {
    await step("git init -q; git add -A; git commit -qm start");
    const before = await step(CHECKSUMS);
    const output = { patch: scene.work.at("fix.patch") };
    const spec = allowingCommands({ verify: { commands: [check], attempts: 1 }, output, ...more });
    const { code, result } = await scene.run(spec, { cwd, env: { REAL_HOME: scene.home.path }, ...as });
    const outputs = scene.server.toolResults();
    assert.ok(code === 0 && result.proof, JSON.stringify([result.error, result.warnings, outputs], null, 2));
    assert.equal(await step(CHECKSUMS), before);
    return { outputs, changed: result.changes.map(({ path }) => path) };
  }

  return {
    step,
    prove,
    async [Symbol.asyncDispose]() {
      // Go makes its folders read-only.
      await step("find ~ -type d -exec chmod u+w {} +");
      for (const part of [registry, scene, published]) await part[Symbol.asyncDispose]();
    },
  };
}

for (const [name, toolchain] of Object.entries(PROJECTS)) {
  const { needs, install, installEarlier = install, fetchSecond, add, check } = toolchain;
  // When Deno runs our source, it would look for our own packages on the mirror in the test's `.npmrc`.
  const needsBuild = ["npm", "pnpm", "yarn"].includes(name) && !Deno.env.has("AGENTAO_TEST_PROGRAM");
  const ignore = noLandlock || needsBuild || !await isInstalled(needs);

  Deno.test(`${name} reads what an earlier step cached, and cannot change it`, { ignore }, async () => {
    await using scene = await toolchainScene(toolchain, [`${add} && echo added-$?`, POISON, FIX]);
    await scene.step(installEarlier);
    await scene.step(fetchSecond);
    // A new dependency changes what was installed, which only a setup could prove.
    const { outputs, changed } = await scene.prove(check, { changes: { ignore: ["node_modules", ".venv"] } });
    assert.match(outputs[0], /added-0/);
    assert.ok(changed.length <= 4, changed.join());
    await scene.step(name === "pnpm" ? "pnpm remove two" : check);
  });

  Deno.test(`${name} installs in setup from the user's mirror, and gets no token`, { ignore }, async () => {
    const search = 'grep -Rls Fk3made7 "$TMPDIR"/.. ~/.npmrc ~/.m2 ~/.cargo; echo searched';
    await using scene = await toolchainScene(toolchain, [`${FIX} && ${check} && echo passed-$?`, search]);
    const { outputs, changed } = await scene.prove(check, { setup: [install] });
    assert.match(outputs[0], /passed-0/);
    assert.doesNotMatch(outputs[1], /\//);
    assert.deepEqual(changed, ["src/answer.txt"]);
  });
}

const noPyenv = !/pyenv\/shims/.test(findProgram("pip", TOOLS.PATH) ?? "");

for (const AGENTAO_KERNEL_SANDBOX of ["", "no-namespaces"]) {
  Deno.test(
    `pip install succeeds through pyenv's read-only shims ${AGENTAO_KERNEL_SANDBOX}`.trim(),
    { ignore: noLandlock || noPyenv },
    async () => {
      // pyenv rewrites its shims after any call that has the word "install", so nothing needs to be installed.
      const setup = ["pip install --help", "sh -c 'python3 -m pip install --help'"];
      await using scene = await project({ replies: [say("Done.")], env: { AGENTAO_KERNEL_SANDBOX } });
      const { result } = await scene.run(allowingCommands({ setup }));
      assert.equal(result.error, undefined);
    },
  );
}
