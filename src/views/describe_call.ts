import type { JsonObject } from "../base/json.ts";
import { oneLine } from "../base/text.ts";

/** The arguments that say most about a call, in order. */
const SUBJECTS = ["command", "pattern", "file_path", "directory_path", "url", "query", "skill_name", "task", "key"];

/** A call in a few words. */
export function describeCall(tool: string, args: JsonObject): string {
  const subject = SUBJECTS.map((name) => args[name]).find((value) => typeof value === "string");
  return subject ? `${tool} ${oneLine(subject, 100)}` : tool;
}
