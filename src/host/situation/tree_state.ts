import { join, relative } from "node:path";
import { OWN_FOLDER_NAME } from "../../core/places.ts";
import { tryLstat } from "../../os/files.ts";
import { findGit } from "../../os/git/program.ts";
import { listNames } from "./names.ts";
import type { ProjectSource } from "./project.ts";

/** About 10,000 files. In a larger repository, `git status` would hold up the first request. */
const MAX_INDEX_BYTES = 1024 * 1024;
const TIMEOUT_MS = 1_000;

const STATUS = [
  "--no-optional-locks",
  "status",
  "--porcelain",
  "-z",
  "--no-renames",
  "--ignore-submodules",
  "-unormal",
];

/** Says what is uncommitted below the working directory. Undefined where that cannot be found out quickly. */
export async function describeTreeState(
  { workingDirectory, searchPath, mayRead, openRunner, signal }: ProjectSource,
  { top, gitFolder }: { top: string; gitFolder: string },
): Promise<string | undefined> {
  if ((tryLstat(join(gitFolder, "index"))?.size ?? 0) > MAX_INDEX_BYTES) return undefined;
  const git = findGit(searchPath, top);
  if (!git) return undefined;
  // Git runs confined, since a checkout's settings can make it start a filter.
  await using runner = openRunner();
  const argv = [git, ...STATUS, "--", ".", `:!${OWN_FOLDER_NAME}`];
  // The run does not depend on this fact, so a failure only leaves it out.
  const ended = await runner?.run({ argv, cwd: workingDirectory, timeoutMs: TIMEOUT_MS, signal }).catch(() =>
    undefined
  );
  if (ended?.exitCode !== 0) return undefined;
  if (ended.stdout.droppedBytes > 0) return "very many files are uncommitted";
  const paths = ended.stdout.head.split("\0").filter(Boolean).map((entry) => join(top, entry.slice("XY ".length)));
  if (paths.length === 0) return "nothing is uncommitted";
  const names = paths.filter(mayRead).map((path) => relative(workingDirectory, path) || ".");
  return `uncommitted: ${listNames(names, 100) || "only files that you may not read"}`;
}
