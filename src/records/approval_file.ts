import { dirname } from "node:path";
import { validate } from "../config/documents/validation.ts";
import type { Rule } from "../core/ports/permissions.ts";
import * as z from "../libs/zod.ts";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "../os/file_writes.ts";
import { ruleSchema } from "../policy/rule_schema.ts";
import { appendWhole } from "./line_file.ts";
import { linesForward, objectIn } from "./read_lines.ts";
import { newerFormat } from "./versions.ts";

const VERSION = 1;

const approvalSchema = z.object({ version: z.literal(VERSION), workspace: z.string(), rule: ruleSchema });

export function readApprovals(path: string, workspace: string): Rule[] {
  using file = Deno.openSync(path);
  return [...linesForward(file, path)].flatMap(({ text }, index) => {
    // A line that a crash has torn grants nothing.
    const line = objectIn(text);
    if (!line) return [];
    if (typeof line.version === "number" && line.version > VERSION) throw newerFormat(path, line.version, VERSION);
    const approval = validate(approvalSchema, line, `${path}:${index + 1}`);
    // The hash in the file's name is not collision-proof, so each line names its workspace in full.
    return approval.workspace === workspace ? [approval.rule as Rule] : [];
  });
}

export function addApproval(path: string, workspace: string, rule: Rule): void {
  Deno.mkdirSync(dirname(path), { recursive: true, mode: OWNER_ONLY_FOLDER });
  using file = Deno.openSync(path, { create: true, append: true, mode: OWNER_ONLY_FILE });
  file.lockSync(true);
  const known = readApprovals(path, workspace).map((other) => fingerprint(other));
  if (known.includes(fingerprint(rule))) return;
  const separator = /[^\n]$/.test(Deno.readTextFileSync(path)) ? "\n" : "";
  appendWhole(file, `${separator}${JSON.stringify({ version: VERSION, workspace, rule })}\n`);
}

function fingerprint({ tool, action, args, domain }: Rule): string {
  return JSON.stringify([tool, action, args, domain]);
}
