import { join } from "node:path";
import type { Agentao } from "../../host/agentao.ts";
import { tryLstat } from "../../os/files.ts";
import { findProgram } from "../../os/process/process.ts";

const LIST_MODULES = `
import sys, unittest, doctest, pdb
try:
    import pytest, _pytest.config, importlib.metadata as metadata
    for plugin in _pytest.config.default_plugins: __import__("_pytest." + plugin)
    print(*(entry.module.split(".")[0] for entry in metadata.entry_points(group="pytest11")))
except Exception:
    pass
print(*{name.split(".")[0] for name in sys.modules})
`;

/** The top-level modules that Python's test runners import, by the project's own interpreter. Empty if there is none. */
export async function listRunnerModules(agent: Agentao, signal: AbortSignal): Promise<Set<string>> {
  const python = [".venv", "venv"].map((name) => join(agent.workingDirectory, name, "bin", "python")).find(tryLstat) ??
    findProgram("python3", agent.surroundings.environment.PATH ?? "");
  await using runner = python ? agent.programRunner() : undefined;
  // In isolated mode, nothing in the workspace is on the module path.
  const listed = await runner?.run({
    argv: [python!, "-I", "-c", LIST_MODULES],
    cwd: runner.scratchFolder(),
    timeoutMs: 30_000,
    signal,
  })
    .catch(() => signal.throwIfAborted());
  return new Set(["pytest", "_pytest", "pluggy", "unittest", ...listed?.stdout.head.match(/\w+/g) ?? []]);
}
