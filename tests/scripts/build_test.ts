import assert from "node:assert/strict";
import { bundle, bundleCommand } from "../../scripts/build/bundle.ts";
import { checkBytecode, recordBytecode } from "../../scripts/build/bytecode.ts";
import { SEPARATE_LIBRARIES } from "../../scripts/build/layout.ts";
import { joinAsScript, rewriteModule } from "../../scripts/build/rewrite.ts";
import { START_MODULES } from "../../scripts/build/scripts.ts";
import { findSkippedConfinementTests, parseReport } from "../../scripts/test_report.ts";
import { loadedWith, moduleGraph } from "../architecture/graph.ts";
import { tempWorkspace } from "../support/workspace.ts";

Deno.test("the separate libraries are the packages that a run does not load at its start", async () => {
  const graph = await moduleGraph("cli.ts");
  const atStart = loadedWith(graph, START_MODULES);
  const loadsPackage = (name) =>
    graph.get(name).some(({ to, lazy, typesOnly }) => to.startsWith("npm:") && !lazy && !typesOnly);
  // A bundle holds the table that is made from this package, and not the package.
  graph.delete("src/libs/model/prices.ts");
  assert.deepEqual(
    SEPARATE_LIBRARIES.map((name) => `src/libs/${name}.ts`).sort(),
    [...graph.keys()].filter((name) => loadsPackage(name) && !atStart.has(name)).sort(),
  );
});

Deno.test("a rewritten module gets what it imports and returns what it exports", async () => {
  const bundled = 'import{a as one,two}from"./chunk-A.js";import"../libs/csv.ts";import p,{sep as s}from"node:path";' +
    'import*as whole from"node:os";var u=import.meta.url,l=()=>import("./lazy-B.js"),t="é import it";' +
    "export{one as default,two,p,s,whole,u,l as load,t};\n/*! A licence. */\n";
  const module = rewriteModule("main", bundled);
  assert.deepEqual(module.imports, ["chunk-A", "csv", "node:path", "node:os"]);
  const others = { "chunk-A": { a: 1, two: 2 }, "node:path": { sep: "/" }, "node:os": "os", "lazy-B": "lazy" };
  const { load, ...exported } = (0, eval)(joinAsScript([["main", module]])).main((name) => others[name], "file:///b");
  assert.deepEqual(exported, {
    default: 1,
    two: 2,
    p: { sep: "/" },
    s: "/",
    whole: "os",
    u: "file:///b",
    t: "é import it",
  });
  assert.equal(await load(), "lazy");
});

Deno.test("a rewrite of the bundle that misses something fails the build", () => {
  const faults = [
    ['import("a.json",{with:{type:"json"}})', /no rewrite matched import\("a\.json"/],
    ["import(`node:fs`)", /no rewrite matched import\(`node:fs/],
    ['import.meta.resolve("a")', /the module "csv" into a script: .*import\.meta/],
    ['export*from"./a.js";', /Unexpected token 'export'/],
  ];
  for (const [code, message] of faults) assert.throws(() => rewriteModule("csv", code), message);
});

Deno.test("no module exports a variable that can be assigned, since importers in a bundle would not see that", async () => {
  const sources = [...(await moduleGraph("cli.ts")).keys()].filter((name) => name.startsWith("src/"));
  assert.ok(sources.length > 100);
  assert.deepEqual(sources.filter((name) => /^export (let|var) /m.test(Deno.readTextFileSync(name))), []);
});

Deno.test("rejected bytecode and a failed rehearsal fail the build", async () => {
  await using folder = await tempWorkspace({});
  const launcher = bundleCommand(await bundle(folder.at("bundle")));
  const check = (command = launcher) => checkBytecode(folder.at("bundle"), command);
  await assert.rejects(
    check(launcher.toSpliced(-1, 0, "--v8-flags=--no-lazy")),
    /rejected the bytecode of .*\bprogram\b/,
  );
  await folder.write({ "bundle/assets/csv.bytecode": "not bytecode" });
  await assert.rejects(check(), /rejected the bytecode of csv$/);
  await folder.write({ "bundle/assets/program.bytecode": "" });
  await assert.rejects(check(), /rejected the bytecode of csv, program$/);

  async function rehearseWithExitCode(code) {
    await folder.write({ "bundle/assets/program.txt": `({ main: () => ({ main: () => ${code} }) })` });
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
