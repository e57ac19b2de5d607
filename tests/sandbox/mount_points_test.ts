import assert from "node:assert/strict";
import { listTempFolder, makeMountPoint, recordMountPoints } from "../../src/sandbox/host/mount_points.ts";
import { tempWorkspace } from "../support/workspace.ts";

Deno.test("a mount point counts as ours even if its original has just gone, and a command's own file does not", async () => {
  await using folder = await tempWorkspace({ "original/": "", "taken/": "" });
  const info = Deno.lstatSync(folder.at("original"));
  assert.equal(makeMountPoint(folder.at("taken"), folder.at("original"), info), false);
  Deno.removeSync(folder.at("original"));
  assert.equal(makeMountPoint(folder.at("point"), folder.at("original"), info), true);
});

Deno.test("the copy of a symlink stays ours after its original has gone, until a command replaces it", async () => {
  await using folder = await tempWorkspace({ "tmp/system-tmp/": "" });
  const copy = folder.at("tmp/system-tmp/gone-from-tmp");
  Deno.symlinkSync("first", copy);
  recordMountPoints(folder.at("tmp/system-tmp"), [copy]);
  assert.deepEqual(listTempFolder(folder.at("tmp")), []);
  Deno.removeSync(copy);
  Deno.symlinkSync("second", copy);
  assert.deepEqual(listTempFolder(folder.at("tmp")), ["system-tmp/gone-from-tmp"]);
});
