import assert from "node:assert/strict";
import { join, sep } from "node:path";
import type { Awaitable } from "../base/time.ts";
import type { FileSystem } from "../core/ports/capabilities.ts";

type Check = (files: FileSystem, at: (name: string) => string) => Promise<void>;

const bytes = (text: string) => new TextEncoder().encode(text);
const text = (data: Uint8Array) => new TextDecoder().decode(data);
const everyByte = () => Uint8Array.from({ length: 256 }, (_, value) => value);

const CHECKS: Record<string, Check> = {
  async "every byte comes back as it was written"(files, at) {
    await files.writeBytes(at("data é.bin"), everyByte());
    assert.deepEqual([...await files.readBytes(at("data é.bin"))], [...everyByte()]);
  },
  async "a write makes the missing folders"(files, at) {
    await files.writeBytes(at("a/b/c.txt"), bytes("deep"));
    assert.equal((await files.stat(at("a/b")))?.kind, "directory");
    assert.equal(text(await files.readBytes(at("a/b/c.txt"))), "deep");
  },
  async "a shorter write leaves nothing of the old contents"(files, at) {
    for (const content of ["a long text", "short", ""]) {
      await files.writeBytes(at("a.txt"), bytes(content));
      assert.equal(text(await files.readBytes(at("a.txt"))), content);
    }
  },
  async "appending adds to the end, and creates a missing file"(files, at) {
    for (const part of ["one", "two"]) await files.writeBytes(at("new/log"), bytes(part), { append: true });
    assert.equal(text(await files.readBytes(at("new/log"))), "onetwo");
  },
  async "a range is short only at the end of the file"(files, at) {
    const read = (offset: number, length: number) => files.readBytes(at("big"), { offset, length });
    await files.writeBytes(at("big"), bytes(`${"x".repeat(3_000_000)}end`));
    assert.equal((await read(1, 2_000_000)).length, 2_000_000);
    assert.equal(text(await read(2_999_999, 3)), "xen");
    assert.equal(text(await read(3_000_000, 100)), "end");
    assert.equal(text(await read(4_000_000, 100)), "");
  },
  async "a splice, where there is one, changes its ranges and refuses a file that has changed since"(files, at) {
    if (!files.splice) return;
    await files.writeBytes(at("a.txt"), bytes("one two three"));
    const seen = (await files.stat(at("a.txt")))!;
    const splices = () => [{ offset: 0, length: 3, bytes: bytes("1") }, { offset: 8, length: 5, bytes: bytes("3rd") }];
    await files.splice(at("a.txt"), splices(), seen);
    await assert.rejects(files.splice(at("a.txt"), splices(), seen));
    assert.equal(text(await files.readBytes(at("a.txt"))), "1 two 3rd");
  },
  async "a move, where there is one, makes folders and overwrites nothing, and a removal spares a full folder"(
    files,
    at,
  ) {
    if (!files.move || !files.remove) return;
    for (const name of ["a", "b"]) await files.writeBytes(at(name), bytes(name));
    await assert.rejects(files.move(at("a"), at("b")));
    await files.move(at("a"), at("new/a"));
    assert.equal(await files.stat(at("a")), undefined);
    assert.equal(text(await files.readBytes(at("new/a"))), "a");
    await assert.rejects(files.remove(at("new")));
    for (const name of ["new/a", "new"]) await files.remove(at(name));
    assert.equal(await files.stat(at("new")), undefined);
  },
  async "a file shares no memory with what was written or read"(files, at) {
    const written = bytes("same");
    await files.writeBytes(at("a.txt"), written);
    // A file system may also take the buffer over, which leaves it empty.
    if (written.length > 0) written.fill(0);
    (await files.readBytes(at("a.txt"))).fill(0);
    assert.equal(text(await files.readBytes(at("a.txt"))), "same");
  },
  async "stat gives the kind, the size in bytes and the time in milliseconds"(files, at) {
    await files.writeBytes(at("a.txt"), bytes("é"));
    const info = await files.stat(at("a.txt"));
    assert.deepEqual([info?.kind, info?.size], ["file", 2]);
    assert.ok(Math.abs(info!.modifiedMs - Date.now()) < 24 * 60 * 60 * 1000, "modifiedMs is not near the present");
  },
  async "stat gives undefined where nothing is, also below a file"(files, at) {
    await files.writeBytes(at("a.txt"), bytes("a"));
    for (const name of ["missing", "missing/below", "a.txt/below"]) assert.equal(await files.stat(at(name)), undefined);
  },
  async "a folder lists its own entries, hidden ones included"(files, at) {
    for (const name of ["top/.hidden", "top/sub/deep.txt", "top-other/b"]) {
      await files.writeBytes(at(name), bytes("abc"));
    }
    const entries = (await files.listDir(at("top"))).sort((a, b) => a.name < b.name ? -1 : 1);
    assert.deepEqual(entries.map(({ name, kind }) => [name, kind]), [[".hidden", "file"], ["sub", "directory"]]);
    assert.equal(entries[0]?.size, 3);
  },
  async "reading or listing what is missing rejects with NotFound"(files, at) {
    await assert.rejects(files.readBytes(at("missing")), Deno.errors.NotFound);
    await assert.rejects(files.listDir(at("missing")), Deno.errors.NotFound);
  },
  async "a folder is not taken for a file, nor a file for a folder"(files, at) {
    await files.writeBytes(at("folder/a.txt"), bytes("kept"));
    await assert.rejects(files.readBytes(at("folder")));
    await assert.rejects(files.writeBytes(at("folder"), bytes("x")));
    await assert.rejects(files.listDir(at("folder/a.txt")));
    await assert.rejects(files.writeBytes(at("folder/a.txt/below"), bytes("x")));
    assert.equal(text(await files.readBytes(at("folder/a.txt"))), "kept");
  },
  async "realPath resolves dots and keeps the part that does not exist yet"(files, at) {
    await files.writeBytes(at("folder/a.txt"), bytes("a"));
    const folder = await files.realPath(at("folder"));
    assert.equal(await files.realPath([folder, "..", "folder", ".", "a.txt"].join(sep)), join(folder, "a.txt"));
    assert.equal(await files.realPath(at("folder/new/b.txt")), join(folder, "new", "b.txt"));
  },
  async "writes at the same time leave one whole version"(files, at) {
    const versions = ["a", "b", "c"].map((letter, index) => letter.repeat(100_000 * (index + 1)));
    await files.writeBytes(at("a.txt"), bytes("old"));
    await Promise.all(versions.map((version) => files.writeBytes(at("a.txt"), bytes(version))));
    assert.ok(versions.includes(text(await files.readBytes(at("a.txt")))), "the file is a mixture");
    assert.deepEqual((await files.listDir(at("."))).map(({ name }) => name), ["a.txt"]);
  },
};

/**
 * What the built-in tools rely on, as checks for any test runner. `create` is called for each check, and gives the file
 * system with an empty folder in it that may be written.
 *
 * ```ts
 * for (const { name, run } of fileSystemContract(() => ({ files: myFileSystem(), root: "/work" }))) Deno.test(name, run);
 * ```
 */
export function fileSystemContract(
  create: () => Awaitable<{ files: FileSystem; root: string }>,
): { name: string; run(): Promise<void> }[] {
  return Object.entries(CHECKS).map(([name, check]) => ({
    name,
    async run() {
      const { files, root } = await create();
      await check(files, (name) => join(root, name));
    },
  }));
}
