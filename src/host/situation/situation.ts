// What the model would otherwise find out by spending steps, or by a refusal. It goes with the user's message, so that
// the system text and the tools stay the same from one run to the next, and a server's prompt cache holds.
import { offerable } from "../../core/context/context_keeper.ts";
import type { Turn } from "../../core/turn_state.ts";
import type { AgentParts } from "../assemble.ts";
import type { AgentaoOptions } from "../options.ts";
import { describeProject } from "./project.ts";
import { describeRights } from "./rights.ts";

/** The rights are told with every turn, since they can change. The project is described once in a conversation. */
export async function describeSituation(turn: Turn, options: AgentaoOptions, parts: AgentParts): Promise<string[]> {
  const tools = offerable(turn.tools(), turn.pipeline, turn.model.model);
  if (tools.length === 0) return [];
  const { permissions, configuration } = parts;
  const rights = describeRights({ tools, pipeline: turn.pipeline, permissions, options });
  const isFirst = turn.agent === undefined && turn.conversation.messages.length === 0;
  // The facts come from the disk, and must show no more than the model could list for itself.
  const mayList = !options.filesystem && tools.some(({ name }) => name === "list_directory");
  if (!isFirst || !mayList) return rights;
  const { sandbox } = permissions;
  // Starting a confined git delays the first request, which is worth it only for a task with real work in it.
  const asksGit = !options.shell && (permissions.auto || options.allowedCommands !== undefined);
  const project = await describeProject({
    workingDirectory: configuration.workingDirectory,
    searchPath: configuration.environment.PATH ?? "",
    mayRead: (path) => permissions.policy().mayRead(path),
    openRunner: () => asksGit && sandbox.canRunCommands() ? sandbox.programRunner() : undefined,
    signal: turn.signal,
  });
  return [...rights, ...project];
}
