import { join } from "node:path";
import type { Places } from "../../core/places.ts";
import { workspaceKey } from "../../records/files.ts";

/** Where runs in this workspace note what they have put aside. Every run looks there, so this loads nothing more. */
export function journalFolder({ agentaoHome, workingDirectory }: Places): string | undefined {
  return agentaoHome && join(agentaoHome, "set-aside", workspaceKey(workingDirectory));
}
