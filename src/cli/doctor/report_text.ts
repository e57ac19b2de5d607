import { isJsonObject, type Json, type JsonObject } from "../../base/json.ts";
import { counted } from "../../views/format.ts";
import type { Finding, Report } from "./checks.ts";

const COLUMNS = 80;
const LEVELS = ["error", "warning", "info"] as const;
const LABEL_WIDTH = 9;

/** What is wrong, with errors first, and then a few lines on what a run would use. */
export function summaryText({ sections, findings }: Report): string {
  const problems = LEVELS.flatMap((level) => findings.filter((finding) => finding.level === level))
    .map(({ level, message }) => wrapped(`${level}: ${message}`, 2));
  const facts = Object.entries(summaryFacts(sections)).filter(([, text]) => text)
    .map(([label, text]) => wrapped(label.padEnd(LABEL_WIDTH) + text, LABEL_WIDTH));
  const more = `Add ${sections.endpoint ? "" : "--online to test the model, or "}--verbose for details.`;
  const blocks = [problems.length > 0 ? problems : ["No problems were found."], facts];
  const ending = problems.length > 0 ? `${totals(findings)}. ${more}` : more;
  return [...blocks.map((lines) => lines.join("\n")), ending].filter(Boolean).join("\n\n");
}

function summaryFacts(sections: Report["sections"]): Record<string, string> {
  const { provider, endpoint, machine, trust, permissions, mcp, plugins, acp_agents: agents } = sections;
  const count = (noun: string, ...counts: (Json | undefined)[]) => {
    const total = counts.reduce<number>((sum, value) => sum + Number(value ?? 0), 0);
    return total > 0 ? counted(total, noun) : [];
  };
  return {
    Model: provider ? describeModel(provider) : "",
    Server: endpoint?.status === "ok" ? `It answered with a tool call in ${endpoint.duration_ms} ms.` : "",
    Sandbox: valueText(machine?.sandbox),
    Network: valueText(machine?.network),
    Project: trust?.project ? `${trust.project} (${trust.status})` : "",
    Policy: valueText(trust?.managed_policy),
    Found: [
      count("permission rule", permissions?.rule_count),
      count("MCP server", mcp?.user_server_count, mcp?.project_server_count),
      count("plugin", plugins?.count),
      count("ACP agent", agents?.count),
    ].flat().join(", "),
  };
}

function describeModel({ provider, model, base_url: url, api_key_present: hasKey }: JsonObject): string {
  if (!model) return "None";
  return `${model} (${provider}, ${hasKey ? "with a key" : "no key"})${url ? ` at ${url}` : ""}`;
}

/** Breaks lines between words, so that a path, a URL or a quoted command stays whole and can be copied. */
function wrapped(text: string, indent: number): string {
  const lines: string[] = [];
  for (const paragraph of text.split("\n")) {
    lines.push(lines.length > 0 ? " ".repeat(indent) : "");
    for (const word of paragraph.match(/ *("[^"]{1,40}")?\S*/g) ?? []) {
      const line = lines.at(-1)!;
      if (line.length + word.length <= COLUMNS || line.trimEnd().length <= LABEL_WIDTH) lines[lines.length - 1] += word;
      else lines.push(" ".repeat(indent) + word.trimStart());
    }
  }
  return lines.join("\n");
}

/** Every fact of every section. The findings come last, where they stay in view after so long a text. */
export function detailedText({ sections, findings }: Report): string {
  const blocks = Object.entries(sections).map(([name, facts]) => {
    const shown = Object.entries(facts).map(([key, value]) => [key, valueText(value)] as const)
      .filter(([, text]) => text !== "");
    const width = Math.max(...shown.map(([key]) => key.length));
    const indent = `\n${" ".repeat(width + 4)}`;
    const rows = shown.map(([key, text]) => `  ${key.padEnd(width)}  ${text.replaceAll("\n", indent)}`);
    return [name, ...rows].join("\n");
  });
  const lines = findings.map(({ level, area, message }) => `${level}: ${area}: ${message.replaceAll("\n", "\n  ")}`);
  return [...blocks, [...lines, totals(findings)].join("\n")].join("\n\n");
}

function totals(findings: readonly Finding[]): string {
  const total = (level: Finding["level"]) => counted(findings.filter((it) => it.level === level).length, level);
  return `${total("error")}, ${total("warning")}`;
}

function valueText(value: Json | undefined): string {
  if (Array.isArray(value)) return value.map(valueText).join("\n");
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (!isJsonObject(value)) return String(value ?? "");
  return Object.entries(value).filter(([, member]) => member !== null)
    .map(([key, member]) => `${key}=${valueText(member)}`).join(" ");
}
