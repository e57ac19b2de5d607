import { finished, root } from "../support/program.ts";
import { tempWorkspace } from "../support/workspace.ts";

/** The flags that docs/embedding.md gives for an agent on the real disk. */
export const FLAGS = [
  "--allow-read",
  "--allow-write",
  "--allow-run",
  "--allow-env",
  "--allow-net",
  "--allow-ffi",
  "--unstable-worker-options",
];

/** Starts a program in a Deno of its own, with these flags alone. */
export function start(flags, file, { args = [], env = {}, ...options } = {}) {
  return new Deno.Command(Deno.execPath(), {
    args: ["run", "--no-prompt", "--no-check", "--cached-only", ...flags, file, ...args],
    env: { NO_COLOR: "1", ...env },
    stdin: "null",
    stdout: "piped",
    stderr: "piped",
    ...options,
  }).spawn();
}

/** The same, to its end. */
export const deno = (...given) => finished(start(...given));

/** Runs a script as a project outside the checkout, in which `library` and `testing` are our two modules. */
export async function host(flags, script, { files = {}, env } = {}) {
  await using folder = await tempWorkspace({
    "deno.json": "{}",
    "host.js": `import * as library from "${root}mod.ts"; import * as testing from "${root}testing.ts";\n${script}`,
    ...files,
  });
  const given = typeof flags === "function" ? flags(folder) : flags;
  return await deno(given, "host.js", { cwd: folder.path, env });
}

export const offered = (request) => request.tools.map(({ name }) => name);
export const invalid = (message) => ({ name: "AgentaoError", code: "invalid_spec", message });
