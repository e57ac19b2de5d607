import { dirname, join } from "node:path";
import { jsonLine, tryParseObject } from "../base/json.ts";
import { parseWithSchema } from "../config/documents/validation.ts";
import { invalidInput } from "../core/errors.ts";
import type { Places } from "../core/places.ts";
import type { Rule } from "../core/ports/permissions.ts";
import * as z from "../libs/zod.ts";
import { appendWhole, OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "../os/file_writes.ts";
import { unlessMissing } from "../os/files.ts";
import { ruleSchema } from "../policy/rule_schema.ts";
import { newerFormatError, workspaceKey } from "./files.ts";

const VERSION = 1;

/** The allow rules that a user has asked us to remember for one workspace. */
export type ApprovalStore = {
  /** Oldest first. */
  list(): Promise<Rule[]>;
  add(rule: Rule): Promise<void>;
};

/** Keeps approvals under Agentao's home folder, where neither a checkout nor a tool can add one. */
export function fileApprovalStore({ agentaoHome, workingDirectory }: Places): ApprovalStore {
  const path = agentaoHome && join(agentaoHome, "approvals", `${workspaceKey(workingDirectory)}.jsonl`);
  return {
    list: () => Promise.try(() => path ? parseApprovals(readFile(path), path, workingDirectory) : []),
    add: (rule) =>
      Promise.try(() => {
        if (!path) throw invalidInput("There is no folder to keep approvals in: set HOME or AGENTAO_HOME");
        addApproval(path, workingDirectory, rule);
      }),
  };
}

function readFile(path: string): string {
  return new TextDecoder().decode(unlessMissing(() => Deno.readFileSync(path)));
}

function parseApprovals(text: string, path: string, workspace: string): Rule[] {
  return text.split("\n").flatMap((lineText, index) => {
    // A line that a crash left incomplete grants nothing.
    const line = tryParseObject(lineText);
    if (!line) return [];
    if (typeof line.version === "number" && line.version > VERSION) throw newerFormatError(path, line.version, VERSION);
    const schema = z.object({ version: z.literal(VERSION), workspace: z.string(), rule: ruleSchema });
    const approval = parseWithSchema(schema, line, `${path}:${index + 1}`);
    // The hash in the file's name is not collision-proof, so each line names its workspace in full.
    return approval.workspace === workspace ? [approval.rule as Rule] : [];
  });
}

function addApproval(path: string, workspace: string, rule: Rule): void {
  Deno.mkdirSync(dirname(path), { recursive: true, mode: OWNER_ONLY_FOLDER });
  using file = Deno.openSync(path, { create: true, append: true, mode: OWNER_ONLY_FILE });
  file.lockSync(true);
  const text = readFile(path);
  if (parseApprovals(text, path, workspace).map(ruleKey).includes(ruleKey(rule))) return;
  const separator = /[^\n]$/.test(text) ? "\n" : "";
  appendWhole(file, `${separator}${jsonLine({ version: VERSION, workspace, rule })}\n`);
}

function ruleKey({ tool, action, args, domain }: Rule): string {
  return JSON.stringify([tool, action, args, domain]);
}
