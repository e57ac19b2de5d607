import assert from "node:assert/strict";
import { Journal } from "../../src/run/proof/journal.ts";
import { journalFolder } from "../../src/run/proof/journal_folder.ts";
import { recoverSetAside, warnOfFilesLeftAside, withReplaced } from "../../src/run/proof/set_aside.ts";
import { tempWorkspace } from "../support/workspace.ts";

const signal = new AbortController().signal;

function hostOf(work, home) {
  const warnings = [];
  return {
    surroundings: { workingDirectory: work.path, agentaoHome: home?.path },
    warnings,
    warn: (message) => warnings.push(message),
  };
}

Deno.test("a folder that a kill caught half moved comes back whole", async () => {
  await using work = await tempWorkspace({ "deps/a": "a", ".aside/deps/lib/b": "b" });
  await using home = await tempWorkspace();
  const host = hostOf(work, home);
  {
    using journal = Journal.tryOpen(journalFolder(host.surroundings));
    journal.begin([{ folder: work.path, aside: work.at(".aside"), path: "deps", wasAbsent: false }]);
  }
  recoverSetAside(host);
  assert.deepEqual([await work.contents(), await home.contents()], [{ "deps/a": "a", "deps/lib/b": "b" }, {}]);
});

Deno.test("a folder that cannot be moved whole, as on a full disk, loses nothing", async () => {
  const files = { "deps/a": "a", "deps/b": "b", "deps/c": "c" };
  await using work = await tempWorkspace(files);
  await using home = await tempWorkspace();
  const { renameSync } = Deno;
  let moved = 0;
  Deno.renameSync = (from, to) => {
    const isOutward = to.includes(".agentao-aside-");
    if (isOutward && (from === work.at("deps") || ++moved > 1)) throw new Error("No space left on device");
    renameSync(from, to);
  };
  try {
    const replacements = [{ folder: work.path, asideIn: work.path, path: "deps" }];
    await assert.rejects(
      withReplaced(replacements, { host: hostOf(work, home), signal }, () => Promise.resolve()),
      /deps could not be put aside for the checks: No space/,
    );
  } finally {
    Deno.renameSync = renameSync;
  }
  assert.deepEqual(await work.contents(), files);
});

Deno.test("two runs that put the same file aside take turns", async () => {
  await using work = await tempWorkspace({ "a.local": "mine" });
  await using home = await tempWorkspace();
  const replacements = [{ folder: work.path, asideIn: work.path, path: "a.local" }];
  const context = { host: hostOf(work, home), signal };
  const first = withReplaced(replacements, context, () => work.contents());
  await Promise.all([first, withReplaced(replacements, context, () => first)]);
  assert.deepEqual(await work.contents(), { "a.local": "mine" });
});

Deno.test("with no home folder, the next run says where a killed one left the files", async () => {
  await using work = await tempWorkspace({ ".agentao-aside-1/a": "a" });
  const host = hostOf(work);
  warnOfFilesLeftAside(work.path, host);
  assert.match(host.warnings.join(), /put files aside in .*\.agentao-aside-1\./);
});
