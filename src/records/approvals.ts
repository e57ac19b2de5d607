import { join } from "node:path";
import { invalidInput } from "../core/errors.ts";
import type { Places } from "../core/places.ts";
import type { Rule } from "../core/ports/permissions.ts";
import { unlessMissing } from "../os/files.ts";
import { workspaceKey } from "./files.ts";

/** The allow rules that a user has asked us to remember for one workspace. */
export type ApprovalStore = {
  /** Oldest first. */
  list(): Promise<Rule[]>;
  add(rule: Rule): Promise<void>;
};

/** Keeps approvals under our own folder, where neither a checkout nor a tool can add one. */
export function fileApprovalStore({ agentaoHome, workingDirectory }: Places): ApprovalStore {
  const path = agentaoHome && join(agentaoHome, "approvals", `${workspaceKey(workingDirectory)}.jsonl`);
  return {
    async list() {
      if (!path || !unlessMissing(() => Deno.statSync(path))) return [];
      return (await import("./approval_file.ts")).readApprovals(path, workingDirectory);
    },
    async add(rule) {
      if (!path) throw invalidInput("There is no folder to keep approvals in: set HOME or AGENTAO_HOME");
      (await import("./approval_file.ts")).addApproval(path, workingDirectory, rule);
    },
  };
}
