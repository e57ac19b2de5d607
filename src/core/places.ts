import { join } from "node:path";
import type { Environment } from "../base/json.ts";

/** The name of our folder, in the home folder and in a workspace. */
export const OWN_FOLDER_NAME = ".agentao";

/** The folders that an agent knows. All are absolute, and the working directory is a real path. */
export type Places = {
  workingDirectory: string;
  /** The user's home, if there is one. */
  home?: string;
  /** Our own folder: `AGENTAO_HOME`, else `~/.agentao`. Absent when there is no home. */
  agentaoHome?: string;
};

/** The operator's folders, variables and trust decision, which say where extensions are found and which may run. */
export type OperatorContext = Places & {
  /** The operator's variables. Nothing in them comes from the checkout. */
  environment: Environment;
  /** The same without provider keys: what hooks, MCP servers and other programs of the operator's get. */
  childEnvironment: Environment;
  /** Load nothing from the user's or the project's folders, only what was named. */
  isolated: boolean;
  /** Whether files in the checkout may run code or widen permissions. If not, it warns that `what` was skipped. */
  trustsProject(what: string): Promise<boolean>;
  warn(message: string): void;
};

/** The home folder that confined commands get. It lies among the toolchains' caches, and is treated as they are. */
export function privateHomeIn(tempDirectory: string): string {
  return join(tempDirectory, "cache", "home");
}
