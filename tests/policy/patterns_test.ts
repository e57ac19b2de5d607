import assert from "node:assert/strict";
import * as fc from "fast-check";
import { compilePattern, exactPattern, spelledOut } from "../../src/policy/patterns.ts";
import { fixture, TOOLS } from "./fixture.ts";

const PIECES = String
  .raw`a b B é 😀 . ^ $ \A \Z \b \d \w \W \s \- \n \x61 [ab] [^a] [a-c\d] []a] | * + ? *? {2} {1,2} {,2} { ]`.split(
    " ",
  );
const expression = fc.letrec((tie) => ({
  body: fc.array(fc.oneof({ maxDepth: 3 }, { arbitrary: fc.constantFrom(...PIECES), weight: 4 }, tie("group")), {
    maxLength: 4,
  }).map((parts) => parts.join("")),
  group: fc.oneof(
    fc.tuple(fc.constantFrom("(", "(?:", "(?=", "(?!", "(?i:", "(?-i:"), tie("body")).map(([opening, body]) =>
      `${opening}${body})`
    ),
    fc.constantFrom("(?<=a)", "(?<!b|a)", "(?<=😀)", "(?#c)"),
  ),
})).body;

const hasPython = await new Deno.Command("sh", { args: ["-c", "command -v python3"] }).output().then(
  ({ success }) => success,
  () => false,
);

Deno.test("patterns match as they do in Python", { ignore: !hasPython }, async () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", "B", "É", "é", "😀", "1", " ", "\n", "-"), maxLength: 5 });
  const flags = fc.constantFrom("", "", "(?i)", "(?ms)", "(?x)", "(?a)");
  const cases = (await fc.sample(
    fc.tuple(fc.tuple(flags, expression).map((parts) => parts.join("")), text),
    { seed: 1, numRuns: 5000 },
  ))
    // Python's own case folding under (?a) is narrower.
    .filter(([source]) => !compilePattern(source).problem && !(source.startsWith("(?a)") && source.includes("(?i")));
  const script = `
import json, re, sys
def search(pattern, text):
    try: return re.search(pattern, text) is not None
    except re.error: return pattern == text
print(json.dumps([search(*case) for case in json.load(sys.stdin.buffer)]))`;
  const python = new Deno.Command("python3", { args: ["-W", "ignore", "-c", script], stdin: "piped", stdout: "piped" })
    .spawn();
  await new Blob([JSON.stringify(cases)]).stream().pipeTo(python.stdin);
  const expected = JSON.parse(new TextDecoder().decode((await python.output()).stdout));
  assert.ok(expected.filter(Boolean).length > 500);
  assert.deepEqual(
    cases.filter(([source, text], index) => compilePattern(source).search(text) !== expected[index]).slice(0, 10),
    [],
  );
});

Deno.test("the forms that rule files use keep their Python meaning", () => {
  const table = [
    ["(?i)^GIT (?P<verb>push)\\Z", "git push", true],
    ["\\Aa\\-b$", "a-b\n", true],
    ["a\\Z", "a\n", false],
    ["^git (?!push)", "git push", false],
    ["(?<!no-)verify", "--no-verify", false],
    ["*.txt", "a.txt", false],
    ["*.txt", "*.txt", true],
  ];
  for (const [source, text, expected] of table) assert.equal(compilePattern(source).search(text), expected, source);
});

Deno.test("patterns that would backtrack for ever give their answer", () => {
  const text = `${"a".repeat(50_000)}!`;
  for (const source of ["^(a+)+$", "(a|aa)*b", "(?=(a*)*b)", "(?<=a)(?!.*!).*.*.*x"]) {
    assert.equal(compilePattern(source).search(text), false, source);
  }
  assert.equal(compilePattern("a{9000}b").search(text), undefined, "a search that takes too many steps gives up");
  assert.equal(compilePattern("((a{999}){999}){999}").problem, "too many repeats");
});

Deno.test("an exact pattern fits its text, and gives it back", async () => {
  await fc.assert(
    fc.property(fc.string({ unit: "binary-ascii" }), (text) => {
      assert.equal(compilePattern(exactPattern(text)).search(text), true);
      assert.equal(spelledOut(exactPattern(text)), text);
    }),
    { seed: 1 },
  );
});

Deno.test("a rule warns of glob syntax that policy does not take, and not of a regular expression like it", async () => {
  await using at = await fixture();
  const warnings = (file_path) =>
    at.policy("workspace-write", { spec: [{ tool: "read_file", action: "deny", args: { file_path } }] })
      .unmatchedRules(["read_file"], [TOOLS.read_file]).join();
  assert.match(warnings("*.{ts,{js,mjs}}"), /may fit nothing: .* nested braces/);
  assert.match(warnings("v{1..3}.txt"), /a range in braces/);
  assert.match(warnings("src/@(a|b).ts"), /an extended glob/);
  for (const fine of ["*.{ts,js}", "**/.env", "^node_modules/@(types|babel)/", "src/.*(a|b)"]) {
    assert.equal(warnings(fine), "", fine);
  }
});
