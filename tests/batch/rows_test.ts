import assert from "node:assert/strict";
import * as fc from "fast-check";
import { rowName } from "../../src/run/batch/names.ts";
import { planTasks } from "../../src/run/batch/plan.ts";
import { parseRows } from "../../src/run/batch/rows.ts";

const text = "prompt: '{{ package_name }}'\nparameters: [{name: package_name, required: true}, {name: version}]";

async function parametersIn(rows, warn = assert.fail) {
  const tasks = await planTasks({
    specs: [{ text, name: "task.yaml", folder: "/" }],
    rows: parseRows(rows, "rows"),
    overrides: {},
    parameters: {},
    processDirectory: "/",
    check: async () => {},
    warn,
  });
  return tasks.map(({ parameters }) => parameters);
}

Deno.test("rows read the same however they were saved", async () => {
  for (
    const rows of [
      'package_name,version\n"a, b",1.10\nc,\n',
      'Package Name, VERSION,,\r\n"a, b", 1.10,,\r\n,,,\r\n\r\nc\r\n',
      "\npackage-name;version\ra, b;1.10\rc;",
      'sep=;\n"package_name";"version"\n"a, b";"1.10"\n"c";""\n',
      "package_name\tversion\na, b\t1.10\nc\t\n",
      '{"package_name": "a, b", "version": 1.10}\r\n\r\n {"Package_Name": "c", "version": null}',
    ]
  ) {
    assert.deepEqual(
      await parametersIn(rows),
      [{ package_name: "a, b", version: "1.10" }, { package_name: "c" }],
      rows,
    );
  }
});

Deno.test("a column that is no parameter is left out, with one warning", async () => {
  const warnings = [];
  const parameters = await parametersIn("package_name,Remarks\na,urgent\nb,later\n", (text) => warnings.push(text));
  assert.deepEqual(parameters, [{ package_name: "a" }, { package_name: "b" }]);
  assert.deepEqual(warnings, ["task.yaml has no parameter for: Remarks"]);
});

Deno.test("a row that cannot be used is refused with its line", async () => {
  for (
    const [rows, message] of [
      ["package_name\n", /^rows: has no rows/],
      ["billing\nmailer\n", /^rows:2: Unknown parameter "billing"/],
      ["package_name\na, b\n", /^rows:2: column 2 has no name/],
      ['package_name\na\n"b\nc\n', /^rows:2: the next row is not valid CSV/],
      ["package_name,verison\na,1\n", /^rows:2: Unknown parameter "verison"; did you mean "version"/],
      ["package_name,Package name\na,b\n", /^rows:2: "package_name" is given twice/],
      ["package_name,version\na,1\n,2\n", /^rows:3: .*"package_name" is required/],
      ["package_name\na\nb\na\n", /^rows:4: is the same task as rows:2/],
      ['[{"package_name": "a"}]', /^rows: holds a JSON array/],
      ['{"package_name": "a"}\n{"package_name": "b",}', /^rows:2: not valid JSON: remove the comma/],
      ['{"package_name": "a", "package_name": "b"}', /^rows:1: the key "package_name" is repeated/],
      ['{"package_name": ["a"]}', /^rows:1: "package_name" must be text/],
      ["{}\n".repeat(100_001), /^rows: has more than 100000 rows/],
      [`${"a,".repeat(1_001)}\n${"1,".repeat(1_001)}`, /^rows:2: has more than 1000 values/],
    ]
  ) await assert.rejects(parametersIn(rows), { message });
});

Deno.test("a row's name is safe for a folder, follows its values, and ignores the order of columns", async () => {
  const value = fc.oneof(
    fc.string({ unit: "binary", maxLength: 300 }),
    fc.constantFrom("../..", "A", "a", "a/b", "a-b"),
  );
  await fc.assert(
    fc.asyncProperty(value, value, async (a, b) => {
      const name = await rowName("task", { a, b });
      assert.match(name, /^task-[a-z0-9_-]{8,49}$/);
      assert.equal(await rowName("task", { b, a }), name);
      assert.equal(await rowName("task", { a: b, b: a }) === name, a === b);
    }),
    { seed: 1 },
  );
});
