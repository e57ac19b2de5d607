import { globSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { join } from "node:path";
import { scratchFolder } from "../../files.ts";
import { runQuietly } from "../../shell.ts";
import { type Archive, cachedFile } from "./archives.ts";
import type { Bug } from "./bug.ts";

/** The user's git settings, such as hooks, signing or line-end conversion, must not shape a task. */
const PLAIN_GIT = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

/** Makes a repository of one commit, which holds the broken release with the fixed release's tests. */
export async function buildCheckout(bug: Bug, cache: string, workspace: string): Promise<void> {
  await unpack(cache, bug.broken, workspace);
  for (const path of globSync([...bug.tests], { cwd: workspace })) await rm(join(workspace, path), { recursive: true });
  await copyFromFixed(bug, cache, bug.tests, workspace);

  const { ignored = [] } = bug.toolchain;
  await Deno.writeTextFile(join(workspace, ".gitignore"), ["", ...ignored, ""].join("\n"), { append: true });
  const git = (...args: string[]) =>
    runQuietly(`git in ${bug.name}`, ["git", ...args], { cwd: workspace, env: PLAIN_GIT });
  await git("init", "--initial-branch=main");
  await git("add", "--all", "--force");
  const author = ["-c", "user.name=Agentao", "-c", "user.email=eval@agentao.invalid"];
  await git(...author, "commit", "--message", `${bug.broken.name} ${bug.broken.version}`);
}

/** Copies what the globs match in the fixed release. The rest of it, with its changelog, is gone afterwards. */
export async function copyFromFixed(bug: Bug, cache: string, globs: readonly string[], target: string): Promise<void> {
  await using fixed = await scratchFolder();
  await unpack(cache, bug.fixed, fixed.path);
  for (const glob of globs) {
    const paths = globSync(glob, { cwd: fixed.path });
    if (paths.length === 0) throw new Error(`${bug.fixed.name} ${bug.fixed.version} has nothing that matches ${glob}`);
    for (const path of paths) await cp(join(fixed.path, path), join(target, path), { recursive: true });
  }
}

async function unpack(cache: string, archive: Archive, folder: string): Promise<void> {
  const file = await cachedFile(cache, archive);
  await runQuietly(`Unpacking ${file}`, ["tar", "-xf", file, "-C", folder, "--strip-components=1", "--no-same-owner"]);
}
