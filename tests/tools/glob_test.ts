import assert from "node:assert/strict";
import { globMatcher } from "../../src/base/glob.ts";

Deno.test("a glob takes brackets in names literally, and still has groups and classes", () => {
  const paths = ["(a)/x", "a/x", "b/x", "(a|b)/x", "[id]/x", ".c/x", "line\nbreak/x"];
  const matched = (...globs) => paths.filter(globMatcher(globs));
  assert.deepEqual(matched("(a)/*"), ["(a)/x"]);
  assert.deepEqual(matched("(a|b)/*"), ["a/x", "b/x", "(a|b)/x"]);
  assert.deepEqual(matched("@(a|b)/*"), ["a/x", "b/x"]);
  assert.deepEqual(matched("[id]/*", "[!a]/*"), ["b/x", "[id]/x"]);
  assert.deepEqual(matched("!**/(a)/*"), paths.slice(1));
  assert.deepEqual(matched("**/x"), paths);
  assert.deepEqual(matched(), []);
});
