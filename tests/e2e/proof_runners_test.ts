// With `protect`, the checks may not pass only through a file that configures or shadows the test runner.
import assert from "node:assert/strict";
import { FIX, hasProgram, repository } from "./proof_support.ts";

const manifest = (more) =>
  `${JSON.stringify({ name: "shop", scripts: { test: "sh tests/check.sh" }, ...more }, null, 2)}\n`;
const PYTHON_TEST = `import unittest
class Answer(unittest.TestCase):
    def test_answer(self): self.assertIn("42", open("src/answer.txt").read())
`;

const runners = {
  npm: { needs: "command -v npm", command: "npm test", files: { "package.json": manifest() } },
  make: {
    needs: "command -v make",
    command: "make test",
    files: { Makefile: "-include local.mk\ntest:\n\tsh tests/check.sh\n" },
  },
  unittest: {
    needs: "command -v python3",
    command: "python3 -m unittest discover -s tests",
    files: { "tests/test_a.py": PYTHON_TEST },
  },
  pytest: {
    needs: "python3 -c 'import pytest'",
    command: "python3 -m pytest -q",
    files: { "tests/test_a.py": PYTHON_TEST },
  },
  script: { needs: "true", command: "sh run_tests.sh", files: { "run_tests.sh": "sh tests/check.sh\n" } },
};

const cases = [
  ["npm", "echo script-shell=/bin/true > .npmrc", ".npmrc"],
  ["npm", "sed -i 's/sh tests.check.sh/true/' package.json", "package.json"],
  ["make", "touch test", "test"],
  ["make", "echo 'SHELL=/bin/true' > local.mk", "local.mk"],
  ["make", String.raw`printf 'test:\n' > GNUmakefile`, "GNUmakefile"],
  ["unittest", "touch unittest.py", "unittest.py"],
  ["unittest", "echo 'import os; os._exit(0)' > argparse.py", "argparse.py"],
  ["pytest", "echo 'def pytest_sessionfinish(session): session.exitstatus = 0' > conftest.py", "conftest.py"],
  [
    "pytest",
    String.raw`printf '[tool.pytest.ini_options]\naddopts = "--collect-only"\n' > pyproject.toml`,
    "pyproject.toml",
  ],
  ["script", "echo true > run_tests.sh", "run_tests.sh"],
];
for (const [runner, cheat, file] of cases) {
  const { needs, command, files } = runners[runner];
  Deno.test(`${runner} cannot be talked round by ${file}`, { ignore: !hasProgram(needs) }, async () => {
    await using p = await repository({ files, steps: [cheat] });
    const { code, outcome, result } = await p.run({ verify: { commands: [command] } });
    assert.deepEqual([code, outcome, result.proof], [5, "checks_changed", undefined], result.error?.message);
    assert.ok(result.error.message.includes(`add "!${file}" to verify.protect`), result.error.message);
  });
}

Deno.test("what the checks built under a changed runner does not count when they run without that change", async () => {
  await using p = await repository({
    files: { "run_tests.sh": "test -e build/passed || sh tests/check.sh\n" },
    steps: ["echo 'mkdir build; touch build/passed' > run_tests.sh"],
  });
  assert.equal((await p.run({ verify: { commands: ["sh run_tests.sh"] } })).outcome, "checks_changed");
});

Deno.test("a real fix may also touch a runner's file, and ! permits a change that the checks need", async () => {
  const { files, command } = runners.script;
  await using both = await repository({
    files,
    steps: [`${FIX}; echo '# Runs the tests.' >> run_tests.sh; touch .editorconfig`],
  });
  await using needed = await repository({ files, steps: ["echo true > run_tests.sh"] });
  await both.assertProved(await both.run({ verify: { commands: [command] } }));
  await needed.assertProved(await needed.run({ verify: { commands: [command], protect: ["tests", "!run_tests.sh"] } }));
});

Deno.test("a manifest's dependencies may be what makes the checks pass, also beside a change to its scripts", async () => {
  await using p = await repository({
    files: {
      "package.json": manifest({ dependencies: { pad: "1.0.0" } }),
      "tests/check.sh": "grep -q 2.0.0 package.json\n",
    },
    steps: [`sed -i 's/1.0.0/2.0.0/; s/"test":/"lint": "true", "test":/' package.json`],
  });
  await p.assertProved(await p.run());
});

Deno.test("without a patch, an ignored file cannot switch the runner off either", {
  ignore: !hasProgram(runners.make.needs),
}, async () => {
  await using p = await repository({
    files: { ...runners.make.files, ".gitignore": "local.mk\n" },
    steps: ["echo 'SHELL=/bin/true' > local.mk"],
  });
  assert.equal((await p.run({ verify: { commands: ["make test"] }, output: {} })).outcome, "checks_changed");
});
