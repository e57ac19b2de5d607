import assert from "node:assert/strict";
import { parseDocument } from "../../src/config/documents/documents.ts";
import { compileSchema } from "../../src/base/json_schema.ts";
import { specJsonSchema } from "../../src/run/schemas/published.ts";
import { SPEC_FIELDS } from "../../src/run/spec/fields.ts";
import { machine } from "../config/support.ts";
import { load } from "./support.ts";

const page = (name) => Deno.readTextFileSync(new URL(`../../docs/${name}.md`, import.meta.url));
const examples = (name, language) =>
  Array.from(page(name).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms")), (match) => match[1]);

Deno.test("the manual has a row for every field", () => {
  assert.deepEqual(SPEC_FIELDS.filter((field) => !page("spec").includes(`\n| \`${field}\``)), []);
});

Deno.test("the manual's specs load, and fit the schema for editors, which refuses a slip", async () => {
  const [first, second] = examples("spec", "yaml");
  const problemsIn = compileSchema(specJsonSchema(), { validateSchema: true });

  assert.match((await load(first, { parameters: { file: "a.js" } })).prompt, /^The test in a.js fails/);
  assert.equal((await load(second)).prompt, "Review the api code.\n\n");
  for (const text of [first, second]) assert.deepEqual(problemsIn(parseDocument(text, "f")), []);
  assert.match(problemsIn({ budget: { tokns: 1 } }).join(), /tokns/);
});

Deno.test("the manual's settings and managed policy load without a warning", async () => {
  const [settings, policy] = examples("configuration", "json");
  await using box = await machine({ "home/.agentao/settings.json": settings, "policy.json": policy });

  const configuration = await box.load();

  assert.deepEqual([configuration.settings.mode, configuration.managed.budget, box.warnings], [
    "read-only",
    { timeMs: 1_800_000, costUsd: 5 },
    [],
  ]);
});
