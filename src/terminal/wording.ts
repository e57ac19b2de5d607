import { join, relative } from "node:path";
import { isWithin } from "../base/paths.ts";
import type { Rule } from "../core/ports/permissions.ts";

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}

export function homeRelative(path: string, home: string | undefined): string {
  return home !== undefined && isWithin(path, home) ? join("~", relative(home, path)) : path;
}

/** `YYYY-MM-DD HH:MM:SS` on the person's clock. */
export function localTime(time: Date | string | number): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return String(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

/** The calls that a rule covers, on one line. */
export function describeRule({ tool = "*", args = {}, domain, commands }: Rule): string {
  return [
    tool,
    ...Object.entries(args).map(([name, pattern]) => `${name}: ${pattern}`),
    (domain?.allowlist ?? domain?.blocklist)?.join(" "),
    commands,
  ].filter(Boolean).join(" ");
}
