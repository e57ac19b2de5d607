import { hasEnded } from "../extensions/agents/task.ts";
import type { Status } from "./view.ts";
import { counted, homeRelative } from "./wording.ts";
import type { Workbench } from "./workbench.ts";

/** Asked for with every frame, so it reads no file. */
export function statusOf({ agent, features, goal, images }: Workbench): Status {
  const { provider, model } = agent.model;
  const { usedTokens, maxTokens } = agent.context;
  const background = features?.subAgents.tasks().filter((task) => !hasEnded(task)).length ?? 0;
  return {
    model: provider ? `${provider.toLowerCase()}/${model}` : model,
    mode: agent.permissionMode,
    contextShare: usedTokens / maxTokens,
    directory: homeRelative(agent.workingDirectory, agent.surroundings.home),
    notes: [
      agent.permissionMode === "workspace-write" && Boolean(agent.sandboxSettings.network) && "online",
      goal.progress,
      background > 0 && `${counted(background, "agent")} in the background`,
      images.length > 0 && `${counted(images.length, "image")} staged`,
    ].filter((note) => typeof note === "string"),
  };
}
