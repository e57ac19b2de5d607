import { isJsonObject, type Json, type JsonObject } from "../../base/json.ts";
import { terminalSafe } from "../../base/text.ts";
import { messageOf } from "../../core/errors.ts";
import type { Redactor } from "../../core/ports/permissions.ts";
import { counted } from "../../views/format.ts";
import type { Output } from "../../views/output.ts";

export type Finding = { level: "info" | "warning" | "error"; area: string; message: string; source?: string };
export type Report = { ok: boolean; sections: Record<string, JsonObject>; findings: Finding[] };

/** Collects the findings of one section. */
export class Findings {
  constructor(private readonly area: string, private readonly all: Finding[]) {}

  add(level: Finding["level"], message: string, source?: string): void {
    // Two sections may read the same file.
    if (this.all.some((finding) => finding.message === message)) return;
    this.all.push({ level, area: this.area, message, source });
  }

  readonly warn = (message: string): void => this.add("warning", message);

  /** The result of `check`. What it throws becomes an error finding. */
  async attempt<T>(check: () => T | Promise<T>, source?: string): Promise<T | undefined> {
    try {
      return await check();
    } catch (error) {
      this.add("error", messageOf(error), source);
    }
  }
}

/** Prints the report with known secrets masked, and gives the exit code. */
export function printReport(report: Report, redactor: Redactor, json: boolean | undefined, stdout: Output): number {
  const masked = JSON.stringify(report, (_key, value) => typeof value === "string" ? redactor.mask(value) : value);
  if (json) stdout.json(JSON.parse(masked));
  else stdout.line(terminalSafe(asText(JSON.parse(masked))));
  return report.ok ? 0 : 1;
}

function asText({ sections, findings }: Report): string {
  const blocks = Object.entries(sections).map(([name, facts]) => {
    const shown = Object.entries(facts).map(([key, value]) => [key, valueText(value)] as const)
      .filter(([, text]) => text !== "");
    const width = Math.max(...shown.map(([key]) => key.length));
    return [
      name,
      ...shown.map(([key, text]) => `  ${key.padEnd(width)}  ${text.replaceAll("\n", `\n${" ".repeat(width + 4)}`)}`),
    ]
      .join("\n");
  });
  const lines = findings.map(({ level, area, message }) => `${level}: ${area}: ${message.replaceAll("\n", "\n  ")}`);
  const total = (level: Finding["level"]) => counted(findings.filter((it) => it.level === level).length, level);
  return [...blocks, [...lines, `${total("error")}, ${total("warning")}`].join("\n")].join("\n\n");
}

function valueText(value: Json | undefined): string {
  if (Array.isArray(value)) return value.map(valueText).join("\n");
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (!isJsonObject(value)) return String(value ?? "");
  return Object.entries(value).filter(([, member]) => member !== null)
    .map(([key, member]) => `${key}=${valueText(member)}`).join(" ");
}
