import assert from "node:assert/strict";
import { fileSystemContract } from "../../src/testing/file_system_contract.ts";
import { memoryFileSystem } from "../../src/testing/memory_file_system.ts";

const inMemory = (changes = () => ({})) => () => {
  const files = memoryFileSystem({ "/work/": "" });
  return { files: { ...files, ...changes(files) }, root: "/work" };
};

for (const { name, run } of fileSystemContract(inMemory())) Deno.test(`in memory, ${name}`, run);

Deno.test("the checks catch a file system that ignores ranges or appends", async () => {
  const faulty = inMemory((files) => ({
    readBytes: (path) => files.readBytes(path),
    writeBytes: (path, data) => files.writeBytes(path, data),
  }));
  const failed = [];
  for (const { name, run } of fileSystemContract(faulty)) await run().catch(() => failed.push(name));
  assert.deepEqual(failed, [
    "appending adds to the end, and creates a missing file",
    "a range is short only at the end of the file",
  ]);
});

Deno.test("a file system in memory refuses a relative path, and says why", () => {
  assert.throws(() => memoryFileSystem({ "a.txt": "" }), /"a.txt" must be an absolute path/);
});
