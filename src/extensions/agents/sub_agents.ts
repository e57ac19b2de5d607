import { join } from "node:path";
import { invalidInput } from "../../core/errors.ts";
import type { Extension, ExtensionContext } from "../../core/extension.ts";
import type { Parent } from "../../core/ports/sub_agent.ts";
import { projectPath } from "../../os/project_folder.ts";
import { definitionLocations, resolveByPrecedence } from "../folders.ts";
import type { Plugin } from "../plugins/plugin.ts";
import { type AgentDefinition, BUILT_IN_AGENTS } from "./definition.ts";
import type { AgentTask } from "./task.ts";

/** An agent's sub-agents. Members throw an `invalid_spec` error for a name or an id that they do not know. */
export type SubAgents = {
  /** The definitions, sorted by name. */
  list(): readonly AgentDefinition[];
  /** Runs a sub-agent to its end. */
  run(name: string, task: string, options?: { signal?: AbortSignal }): Promise<AgentTask>;
  /** Starts a sub-agent in the background and gives the task's id. */
  spawn(name: string, task: string): string;
  /** The background tasks of this conversation, oldest first. */
  tasks(): AgentTask[];
  /** Stops a background task and waits until it has ended. */
  cancel(id: string): Promise<AgentTask>;
  /** Cancels a background task if it still runs, and drops its record. */
  delete(id: string): Promise<void>;
};

export type SubAgentOptions = {
  parent: Parent;
  plugins: readonly Plugin[];
  builtIn: boolean;
  /** Lets background tasks run on after the turn that started them, where a person is there to watch them. */
  outliveTurn?: boolean;
};

export async function createSubAgents(
  context: ExtensionContext,
  options: SubAgentOptions,
): Promise<Extension & SubAgents> {
  const locations = definitionLocations(context, {
    user: [context.agentaoHome && join(context.agentaoHome, "agents")],
    project: [projectPath(context.workingDirectory, "agents")],
  });
  const definitions = resolveByPrecedence(
    [
      ...locations.length > 0 ? (await import("./agent_file.ts")).readAgents(locations, context.warn) : [],
      ...options.plugins.flatMap(({ agents }) => agents),
      ...options.builtIn ? BUILT_IN_AGENTS : [],
    ],
    "sub-agent",
    context.warn,
  );
  if (definitions.length > 0) return (await import("./delegation.ts")).createDelegation(context, definitions, options);

  const none = () => invalidInput("No sub-agent is defined; add a Markdown file to .agentao/agents/");
  const reject = () => Promise.reject(none());
  return {
    list: () => [],
    tasks: () => [],
    run: reject,
    cancel: reject,
    delete: reject,
    spawn() {
      throw none();
    },
  };
}
