import assert from "node:assert/strict";
import { bundle, bundleCommand } from "../../scripts/build/bundle.ts";
import { checkBytecode, recordBytecode } from "../../scripts/build/bytecode.ts";
import { SEPARATE_LIBRARIES } from "../../scripts/build/layout.ts";
import { rewriteAsScript } from "../../scripts/build/rewrite.ts";
import { findSkippedConfinementTests, parseReport } from "../../scripts/test_report.ts";
import { loadedWith, moduleGraph } from "../architecture/graph.ts";
import { tempWorkspace } from "../support/workspace.ts";

Deno.test("the separate libraries are the packages that a run does not load at its start", async () => {
  const graph = await moduleGraph("cli.ts");
  const atStart = loadedWith(graph, ["cli.ts", "src/cli/commands/run.ts"]);
  const loadsPackage = (name) =>
    graph.get(name).some(({ to, lazy, typesOnly }) => to.startsWith("npm:") && !lazy && !typesOnly);
  // A bundle holds the table that is made from this package, and not the package.
  graph.delete("src/libs/model/prices.ts");
  assert.deepEqual(
    SEPARATE_LIBRARIES.map((name) => `src/libs/${name}.ts`).sort(),
    [...graph.keys()].filter((name) => loadsPackage(name) && !atStart.has(name)).sort(),
  );
});

Deno.test("a rewrite of the bundle that misses something, or matches nothing, fails the build", () => {
  const imports = SEPARATE_LIBRARIES.map((name) => `import("../libs/${name}.ts");`);
  const program = `readAsset("rg");(0,m.createRequire)(e.url);${imports.join("")}`;
  assert.match(rewriteAsScript("program", program), /createRequire\)\(bundleUrl\);Promise\.try\(require,/);

  const faults = [
    ["csv", 'import("a.json",{with:{type:"json"}})', /no rewrite matched import\("a\.json"/],
    ["csv", "import(`node:fs`)", /no rewrite matched import\(`node:fs/],
    ["csv", "(0,m.createRequire)(e.meta.url)", /no rewrite matched createRequire/],
    ["program", program.replaceAll("import(", "load("), /import\(\) matched nothing/],
    ["program", program.replace("readAsset", "read"), /assets\.ts was not replaced/],
    ["program", program.replace(imports[0], ""), RegExp(`never loads src/libs/${SEPARATE_LIBRARIES[0]}\\.ts`)],
  ];
  for (const [name, code, message] of faults) assert.throws(() => rewriteAsScript(name, code), message);
});

Deno.test("rejected bytecode and a failed rehearsal fail the build", async () => {
  await using folder = await tempWorkspace({});
  const launcher = bundleCommand(await bundle(folder.at("bundle")));
  const check = (command = launcher) => checkBytecode(folder.at("bundle"), command);
  await assert.rejects(check(launcher.toSpliced(-1, 0, "--v8-flags=--no-lazy")), /rejected the bytecode of program/);
  await folder.write({ "bundle/assets/csv.bytecode": "not bytecode" });
  await assert.rejects(check(), /rejected the bytecode of csv$/);
  await folder.write({ "bundle/assets/program.bytecode": "" });
  await assert.rejects(check(), /rejected the bytecode of program, csv$/);

  async function rehearseWithExitCode(code) {
    await folder.write({ "bundle/assets/program.txt": `(module) => { module.exports.main = () => ${code}; }` });
    await recordBytecode(folder.at("bundle"), bundleCommand(folder.at("bundle/rehearsal.js")));
  }
  await assert.rejects(rehearseWithExitCode(3), /The rehearsal failed with exit code 3/);
  await assert.rejects(rehearseWithExitCode(0), /The rehearsal failed .* result of search_file_content lacks/);
});

Deno.test("a confinement test that was skipped, or that is missing from the report, is found", async () => {
  await using folder = await tempWorkspace({
    "tests/e2e/sandbox_confinement_test.ts": `Deno.test("runs", () => {});
      Deno.test.ignore("as root", () => {});
      Deno.test.ignore("as an ordinary user", () => {});`,
    "tests/other_test.ts": `Deno.test.ignore("other", () => {}); Deno.test("fails", () => { throw 1; });`,
  });
  const args = ["test", "--no-check", "--junit-path=report.xml"];
  await new Deno.Command(Deno.execPath(), { args, cwd: folder.path }).output();
  const cases = parseReport(await folder.read("report.xml"));

  assert.deepEqual(cases.map(({ outcome }) => outcome), ["passed", "skipped", "skipped", "skipped", "failed"]);
  assert.deepEqual(findSkippedConfinementTests(cases, true), ["as root", "as an ordinary user"]);
  assert.deepEqual(findSkippedConfinementTests(cases, false), ["as an ordinary user"]);
  assert.deepEqual(findSkippedConfinementTests(cases.slice(3), true), ["all of tests/e2e/sandbox_confinement_test.ts"]);
});
