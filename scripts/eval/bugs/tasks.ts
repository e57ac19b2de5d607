import { basename, join } from "node:path";
import { shellQuoted } from "../../../src/base/text.ts";
import type { Folders, Task, TaskSpec } from "../task.ts";
import { cachedFile, fillCache } from "./archives.ts";
import type { Bug } from "./bug.ts";
import { buildCheckout, copyFromFixed } from "./checkout.ts";
import { GO_BUGS } from "./go.ts";
import { JAVASCRIPT_BUGS } from "./javascript.ts";
import { PERL_BUGS } from "./perl.ts";
import { PYTHON_BUGS } from "./python.ts";

export const BUGS: readonly Bug[] = [...PYTHON_BUGS, ...JAVASCRIPT_BUGS, ...GO_BUGS, ...PERL_BUGS];

/** Checks the toolchains and downloads all archives first, so that nothing is found missing after the model was paid. */
export async function bugTasks(bugs: readonly Bug[], cache: string): Promise<Task[]> {
  await requireToolchains(bugs);
  await fillCache(cache, bugs.flatMap(({ broken, fixed, dependencies = [] }) => [broken, fixed, ...dependencies]));
  return bugs.map((bug) => ({
    name: bug.name,
    kind: bug.toolchain.language,
    limits: { requests: 50, time: "15m" },
    build: (folders) => build(bug, cache, folders),
    async solve({ support }) {
      const folder = join(support, "solution");
      await copyFromFixed(bug, cache, bug.solution, folder);
      return [{ name: "run_shell_command", arguments: { command: `cp -R ${shellQuoted(`${folder}/.`)} .` } }];
    },
  }));
}

async function requireToolchains(bugs: readonly Bug[]): Promise<void> {
  const missing = [];
  for (const [{ needs, probe }, users] of Map.groupBy(bugs, ({ toolchain }) => toolchain)) {
    const { success } = await new Deno.Command("sh", { args: ["-c", probe], stdin: "null" }).output();
    if (!success) missing.push(`${needs} (for ${users.map(({ name }) => name).join(", ")})`);
  }
  if (missing.length > 0) throw new Error(`Install ${missing.join(" and ")}, or choose other tasks with --task`);
}

async function build(bug: Bug, cache: string, { workspace, support }: Folders): Promise<TaskSpec> {
  await buildCheckout(bug, cache, workspace);
  // Commands cannot read the cache, so the setup gets copies.
  const dependencies = await Promise.all((bug.dependencies ?? []).map(async (archive) => {
    const cached = await cachedFile(cache, archive);
    const file = join(support, basename(cached));
    await Deno.copyFile(cached, file);
    return { name: archive.name, file };
  }));
  return {
    prompt: `Fix this bug in ${bug.broken.name}.\n\n${bug.report}`,
    auto: true,
    env: { ...bug.toolchain.env, ...bug.env },
    setup: bug.toolchain.setup?.(dependencies),
    verify: { commands: [bug.command], before: "fail", protect: [...bug.tests], timeout: "3m" },
  };
}
