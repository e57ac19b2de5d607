import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { manifestFilter } from "../../src/run/proof/manifests.ts";
import { runnerFileTest } from "../../src/run/proof/runner_files.ts";
import { tempWorkspace } from "../support/workspace.ts";

Deno.test("runners' files are told from a project's own code", async () => {
  await using work = await tempWorkspace({
    "package.json": JSON.stringify({
      scripts: { test: "npm run unit", unit: "node tools/run-tests.js", start: "node check.js" },
    }),
    "packages/api/package.json": "{}",
    "pkg/main_test.go": "package pkg\nfunc TestMain(m *testing.M) {}\n",
    "pkg/add_test.go": "package pkg\nfunc TestAdd(t *testing.T) {}\n",
  });
  const isRunnerFile = runnerFileTest({
    root: work.path,
    commands: ["npm test", "./gradlew check", "python app.py"],
    pythonModules: new Set(["pluggy"]),
  });
  const runners = [
    ...[
      ".cargo/config.toml",
      ".mvn/maven.config",
      ".mocharc.yml",
      "packages/api/vitest.config.ts",
      "build.rs",
      "gradlew",
      "src/sitecustomize.py",
    ],
    ...[
      "tools/run-tests.js",
      "scripts/unit.sh",
      "ci/run_integration_tests.py",
      "script/test",
      "runtests.sh",
      "pkg/main_test.go",
      "src/main/java/org/junit/Assert.java",
      "src/main/resources/junit-platform.properties",
    ],
  ];
  const own = [
    ".gitignore",
    ".github/workflows/ci.yml",
    "src/app.config.ts",
    "src/build.rs",
    "app.py",
    "check.js",
    "run.sh",
    "scripts/check_links.py",
    "src/lint.py",
    "pkg/add_test.go",
    "pluggy.py",
  ];
  assert.deepEqual([...runners, ...own].filter((path) => isRunnerFile({ path, kind: "modified" })), runners);
  assert.deepEqual(
    ["pluggy/__init__.py", "bin/npm", "helper.py"].map((path) => isRunnerFile({ path, kind: "added" })),
    [true, true, false],
  );
});

const pom = (version, properties = "", build = "") =>
  `<project>\n<properties>\n${properties}</properties>\n<dependency>\n<version>${version}</version>\n</dependency>\n<build>\n${build}</build>\n</project>\n`;

/** For each manifest: as it was, with a dependency changed, and with the runner's settings changed as well. */
const manifests = [
  ["pom.xml", pom(1), pom(2), pom(2, "<maven.test.skip>true</maven.test.skip>\n")],
  ["pom.xml", pom(1), pom(2), pom(2, "", "<testSourceDirectory>none</testSourceDirectory>\n")],
  [
    "Cargo.toml",
    '[lib]\nname = "a"\n[dependencies]\nb = "1"\n',
    '[lib]\nname = "a"\n[dependencies]\nb = "2"\n',
    '[lib]\nharness = false\nname = "a"\n[dependencies]\nb = "2"\n',
  ],
  [
    "go.mod",
    "module a\n\nrequire b v1.0.0\n\n",
    "module a\n\nrequire b v1.1.0\n\n",
    "module a\n\nrequire b v1.1.0\n\nreplace b => ./fake\n",
  ],
  [
    "pyproject.toml",
    '[project]\ndependencies = ["a"]\n\n',
    '[project]\ndependencies = ["b"]\n\n',
    'tool.pytest.ini_options.addopts = "--co"\n[project]\ndependencies = ["b"]\n\n',
  ],
  [
    "app/build.gradle.kts",
    'implementation("a:b:1")\n}\n',
    'implementation("a:b:2")\n}\n',
    'implementation("a:b:2")\n}\ntasks.test { enabled = false }\n',
  ],
];
for (const [index, [path, ...versions]] of manifests.entries()) {
  Deno.test(`${path} keeps a change of dependencies and loses one of the runner (${index + 1})`, () => {
    const [before, upgraded, tampered] = versions.map((text) => Buffer.from(text));
    assert.equal(manifestFilter(path)(before, upgraded), upgraded);
    assert.equal(manifestFilter(path)(before, tampered).toString(), versions[1]);
  });
}

Deno.test("a dependency on a folder of the project counts as a change to the runner", () => {
  const [before, after] = ["29.0.0", "file:./fake"].map((jest) =>
    Buffer.from(JSON.stringify({ devDependencies: { jest } }))
  );
  assert.deepEqual(JSON.parse(manifestFilter("package.json")(before, after)), JSON.parse(before));
});
