import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { runSpec } from "../../mod.ts";
import { callTool, say, scriptedModel } from "../../testing.ts";
import { tempWorkspace } from "../support/workspace.ts";

// Few names and few lines, so that the two trees share much, and a file often turns into a folder or a link.
const name = fc.constantFrom("a", "b c", '名"\\', "-\t\n");
const line = fc.constantFrom("one\n", "two\r\n", "\r", "\n", "\\ x\n", "-- a\n", "@@ ", "\xe9\x85", "\xef\xbb\xbf");
const bytes = fc.oneof(
  { weight: 4, arbitrary: fc.array(line, { maxLength: 30, size: "max" }).map(latin1) },
  fc.uint8Array({ maxLength: 200, size: "max" }).map((data) => Uint8Array.of(0, ...data)),
);
const leaf = fc.oneof(
  { weight: 4, arbitrary: fc.record({ bytes, mode: fc.constantFrom(0o644, 0o755) }) },
  fc.record({ target: fc.constantFrom("..", "no where", "无") }),
);
const folderOf = (entry) => fc.dictionary(name, entry, { minKeys: 1, maxKeys: 4 }).map((entries) => ({ entries }));
const trees = folderOf(fc.oneof(leaf, folderOf(leaf)));

function latin1(lines) {
  return Uint8Array.from(lines.join(""), (character) => character.charCodeAt(0));
}

function plant(path, { entries, target, bytes, mode }) {
  Deno.mkdirSync(dirname(path), { recursive: true });
  if (entries) Object.entries(entries).forEach(([name, entry]) => plant(join(path, name), entry));
  else if (target) Deno.symlinkSync(target, path);
  else Deno.writeFileSync(path, bytes, { mode });
}

function read(path) {
  const { isSymlink, isFile, mode } = Deno.lstatSync(path);
  if (isSymlink) return Deno.readLinkSync(path);
  if (isFile) return [mode & 0o100, Deno.readFileSync(path).toHex()];
  return Object.fromEntries([...Deno.readDirSync(path)].map(({ name }) => [name, read(join(path, name))]));
}

Deno.test("git apply turns any tree into any other with the run's patch", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(trees, trees), { minLength: 12, maxLength: 12 }), async (pairs) => {
      await using scratch = await tempWorkspace();
      const [work, fresh, patch] = ["work", "fresh", "fix.patch"].map(scratch.at);
      const plantAll = (root, side) => pairs.forEach((pair, index) => plant(join(root, `${index}`), pair[side]));
      plantAll(work, 0);
      plantAll(fresh, 0);
      // A write to an ignore file has the whole workspace watched.
      const llmClient = scriptedModel([callTool("write_file", { file_path: ".gitignore", content: "" }), say("Done")]);
      function onEvent({ type }) {
        if (type !== "tool_completed") return;
        pairs.forEach((_, index) => Deno.removeSync(join(work, `${index}`), { recursive: true }));
        plantAll(work, 1);
      }

      const { error, warnings } = await runSpec(
        { prompt: "Go", cwd: work, sandbox: { required: false }, output: { patch } },
        { llmClient, onEvent, isolated: true, environment: { HOME: scratch.at("home") } },
      );

      assert.deepEqual([error, warnings.filter((warning) => warning.includes("patch"))], [undefined, []]);
      const git = await new Deno.Command("git", { args: ["apply", "--whitespace=nowarn", patch], cwd: fresh }).output();
      assert.equal(new TextDecoder().decode(git.stderr), "");
      assert.deepEqual(read(fresh), read(work));
    }),
    { seed: 1, numRuns: 8, endOnFailure: true },
  );
});
