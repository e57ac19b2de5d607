import assert from "node:assert/strict";
import { findProjectCommands } from "../../src/cli/init/project_commands.ts";
import { noLandlock } from "../sandbox/support.ts";
import { say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { hasProgram, shell } from "./proof_support.ts";

const NO_MODEL = { OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined, OPENAI_MODEL: undefined };
const MAKEFILE = { Makefile: "test:\n\tgrep 42 answer\n" };
const VENV = 'python3 -m venv "$VIRTUAL_ENV"';
const PYTEST = "python -m pytest -q";

const manifest = (test, more = {}) => ({ "package.json": JSON.stringify({ scripts: { test }, ...more }) });

/** The files of a project, and its `setup` and `verify` commands in order. */
const PROJECTS = [
  [manifest("jest"), ["npm install --no-package-lock", "npm test"]],
  [{ ...manifest("echo start && jest"), "package-lock.json": "" }, ["npm ci", "npm test"]],
  [{ ...manifest("jest"), "pnpm-lock.yaml": "" }, ["pnpm install --frozen-lockfile", "pnpm test"]],
  [manifest("jest", { packageManager: "pnpm@9.0.0" }), ["pnpm install --no-lockfile", "pnpm test"]],
  [{ ...manifest("jest"), "yarn.lock": "" }, ["yarn install --frozen-lockfile", "yarn test"]],
  [{ ...manifest("jest"), "yarn.lock": "", ".yarnrc.yml": "" }, ["yarn install --immutable", "yarn test"]],
  [manifest('echo "Error: no test specified" && exit 1'), undefined],
  [{ ...manifest("echo 'none; sorry'; true"), "package-lock.json": "" }, undefined],
  [{ ...manifest(undefined), "go.mod": "" }, ["go mod download", "go test ./..."]],
  [{ "deno.json": '// A comment\n{"tasks": {"test": "deno test"},}' }, [
    "deno install",
    "deno test --no-run --no-check --permit-no-files",
    "deno task test",
  ]],
  [{ "uv.lock": 'name = "pytest"\n', "pyproject.toml": '[dependency-groups]\ndocs = []\nqa = ["pytest>=8"]\n' }, [
    "uv sync --frozen --group qa",
    PYTEST,
  ]],
  [{ "uv.lock": "", "src/app/tests/a.py": "" }, ["uv sync --frozen", "uv pip install pytest", PYTEST]],
  [{ "poetry.lock": 'name = "pytest"\n', "pyproject.toml": '[tool.poetry.group.test.dependencies]\npytest = "*"\n' }, [
    VENV,
    "poetry install --with test",
    PYTEST,
  ]],
  [{ "pyproject.toml": '[project.optional-dependencies]\ntest = ["pytest"]\n"a;b" = ["pytest"]\n' }, [
    VENV,
    'python -m pip install -q -e ".[test]" pytest',
    PYTEST,
  ]],
  [{ "pyproject.toml": "[tool.ruff]\n", "requirements.txt": "", "requirements_dev.txt": "", "test_a.py": "" }, [
    VENV,
    "python -m pip install -q -r requirements.txt -r requirements_dev.txt pytest",
    PYTEST,
  ]],
  [{ "requirements.txt": "django\n", "manage.py": "" }, [
    VENV,
    "python -m pip install -q -r requirements.txt",
    "python manage.py test",
  ]],
  [{ "requirements.txt": "flask\n", "app.py": "" }, undefined],
  [{ "Cargo.toml": "", ...MAKEFILE }, ["cargo fetch", "cargo test --offline --workspace"]],
  [{ "pom.xml": "", mvnw: "" }, ["./mvnw -B -q test --fail-never", "./mvnw -B -q --offline test"]],
  [{ "build.gradle.kts": "" }, ["gradle --no-daemon --continue test || true", "gradle --no-daemon --offline test"]],
  [{ GNUmakefile: "test := 1\n.PHONY: test\nlint check: all\n\ttrue\n" }, ["make check"]],
  [{ Makefile: "# test: later\nall:\n\techo test: no\n" }, undefined],
];

Deno.test("a project's commands are detected, also with a byte order mark and CRLF", async () => {
  for (const [files, expected] of PROJECTS) {
    for (const save of [(text) => text, (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`]) {
      await using folder = await tempWorkspace(
        Object.fromEntries(Object.entries(files).map(([name, text]) => [name, save(text)])),
      );
      const found = findProjectCommands(folder.path, {});
      assert.deepEqual(found && [...found.setup, ...found.verify], expected, JSON.stringify(files));
    }
  }
});

Deno.test("init with no input writes a spec that runs", { ignore: noLandlock || !hasProgram("make -v") }, async () => {
  await using app = await project({
    files: { ...MAKEFILE, answer: "41\n" },
    replies: [shell("echo 42 > answer"), say("Done")],
  });

  const { code, stdout } = await app.agentao(["init"], { input: "" });
  const run = await app.agentao(["run", "agentao.yaml", "--format", "json"]);

  assert.deepEqual([code, run.code, await app.home.read(".agentao/.env").catch(() => "none")], [0, 0, "none"]);
  assert.match(
    stdout,
    /^Wrote agentao.yaml.*\n {2}verify {2}make test\n\nNext:\n {2}agentao doctor.*\n {2}agentao run /,
  );
  assert.match(await app.work.read("agentao.patch"), /^-41\n\+42$/m);
});

Deno.test("init leaves an existing spec alone, and names the model as the next step", async () => {
  const files = { ...MAKEFILE, "agentao.yaml": "prompt: Mine" };
  await using app = await project({ files, env: NO_MODEL });

  const { code, stdout } = await app.agentao(["init", "spec", "--verify", "true"]);

  assert.deepEqual([code, await app.work.contents()], [0, files]);
  assert.match(stdout, /^agentao.yaml exists, and was left as it is[^]*Next:\n {2}agentao init /);
});

Deno.test("init spec says why it wrote nothing, and takes the commands from flags", async () => {
  await using app = await project({ files: { "broken/package.json": "{\n'a': 1}" } });

  const none = await app.agentao(["init", "spec"]);
  const broken = await app.agentao(["init", "spec"], { cwd: app.work.at("broken") });
  const given = await app.agentao(["init", "spec", "--verify", 'sh "my tests"']);

  assert.deepEqual([none.code, broken.code, given.code], [2, 2, 0]);
  assert.match(none.stderr, /No test command was found[^]*--verify/);
  assert.match(broken.stderr, /broken\/package.json:2/);
  assert.match(await app.work.read("agentao.yaml"), /commands: \["sh \\"my tests\\""\]/);
});
