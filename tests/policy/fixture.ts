import assert from "node:assert/strict";
import { createMemory } from "../../src/extensions/memory/memory.ts";
import { createTodoList } from "../../src/extensions/todo_list.ts";
import { createPolicy } from "../../src/policy/policy.ts";
import { resolveLinks } from "../../src/os/real_paths.ts";
import { builtInTools } from "../../src/tools/built_in.ts";
import { tempWorkspace } from "../support/workspace.ts";

const plain = (name, flags = {}) => ({ name, description: "", parameters: {}, execute: () => "", ...flags });

export const TOOLS = Object.fromEntries([
  ...builtInTools({ shellName: "bash", web: {}, environment: {} }),
  ...createMemory({}, { project: {}, user: {} }).tools(),
  plain("plan_save"),
  ...createTodoList().tools(),
  plain("deploy"),
  plain("mcp_db_query", { source: "mcp", readOnly: true }),
  plain("mcp_db_insert", { source: "mcp" }),
  plain("mcp_db_drop", { source: "mcp", requiresConfirmation: true }),
].map((tool) => [tool.name, tool]));

/** Required arguments that no rule in these tests looks at. */
const FILLERS = { save_memory: { key: "k", value: "v" }, todo_write: { todos: [] } };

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
    const call = (name, given = {}) => {
      const args = { ...FILLERS[name], ...given };
      return made.decide(TOOLS[name], TOOLS[name].parse?.(args) ?? args);
    };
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
