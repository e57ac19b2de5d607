import assert from "node:assert/strict";
import { makeMountPoint } from "../../src/sandbox/host/mount_points.ts";
import { tempWorkspace } from "../support/workspace.ts";

Deno.test("a mount point counts as ours even if its original has just gone, and a command's own file does not", async () => {
  await using folder = await tempWorkspace({ "original/": "", "taken/": "" });
  const info = Deno.lstatSync(folder.at("original"));
  assert.equal(makeMountPoint(folder.at("taken"), folder.at("original"), info), false);
  Deno.removeSync(folder.at("original"));
  assert.equal(makeMountPoint(folder.at("point"), folder.at("original"), info), true);
});
