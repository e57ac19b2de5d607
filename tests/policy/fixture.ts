import assert from "node:assert/strict";
import { createPolicy } from "../../src/policy/policy.ts";
import { resolveLinks } from "../../src/os/real_paths.ts";
import { builtInTools } from "../../src/tools/built_in.ts";
import { tempWorkspace } from "../support/workspace.ts";

const plain = (name, flags = {}) => ({ name, description: "", parameters: {}, execute: () => "", ...flags });

export const TOOLS = Object.fromEntries([
  ...builtInTools({ shellName: "bash", web: {}, environment: {} }),
  plain("save_memory"),
  plain("plan_save"),
  plain("todo_write", { readOnly: true }),
  plain("deploy"),
  plain("mcp_db_query", { readOnly: true }),
  plain("mcp_db_insert"),
  plain("mcp_db_drop", { requiresConfirmation: true }),
].map((tool) => [tool.name, tool]));

export const shell = (action, command) => ({ tool: "run_shell_command", action, args: { command } });

/** A home with a workspace in it. Nothing here ever runs a command: calls are only judged. */
export async function fixture(files = {}, links = {}) {
  const root = await tempWorkspace({ "home/work/": "", "home/.ssh/id": "key", "outside/": "", "temp/": "" });
  const work = root.at("home/work");
  await root.write(Object.fromEntries(Object.entries(files).map(([name, text]) => [`home/work/${name}`, text])));
  for (const [name, target] of Object.entries(links)) await Deno.symlink(target, `${work}/${name}`);
  const places = { workingDirectory: work, home: root.at("home"), agentaoHome: root.at("home/.agentao") };

  function policy(mode = "workspace-write", rules = {}, options = {}) {
    const made = createPolicy({
      mode,
      ruleSets: Object.entries(rules).map(([origin, rules]) => ({ origin, source: origin, rules })),
      places,
      sandbox: {},
      tempDirectory: root.at("temp"),
      realPath: (path) => Promise.try(resolveLinks, path),
      listDir: (path) =>
        Array.fromAsync(Deno.readDir(path), (entry) => ({
          name: entry.name,
          kind: entry.isSymlink ? "symlink" : entry.isDirectory ? "directory" : "file",
        })),
      ...options,
    });
    const call = (name, args = {}) => made.decide(TOOLS[name], TOOLS[name].parse?.(args) ?? args);
    const command = (command) => call("run_shell_command", { command });
    return {
      ...made,
      call,
      command,
      action: async (name, args) => (await call(name, args)).action,
      /** Checks that each command gets this action or reason, and names those that do not. */
      async expect(wanted, commands) {
        const wrong = {};
        for (const each of commands) {
          const { action, reason } = await command(each);
          if (action !== wanted && reason !== wanted) wrong[each.slice(0, 200)] = `${action} (${reason})`;
        }
        assert.deepEqual(wrong, {});
      },
    };
  }

  return { root, work, places, policy, [Symbol.asyncDispose]: root[Symbol.asyncDispose] };
}
