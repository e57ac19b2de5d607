// A review as people and other tools read it.
import { createHash } from "node:crypto";
import { terminalSafe } from "../base/text.ts";
import { VERSION } from "../base/version.ts";
import type { Finding, Review } from "../run/schemas/findings.ts";
import { fencedBlock } from "../views/format.ts";
import { safeJson } from "../views/log_safe.ts";
import { locationOf } from "./findings.ts";

/** The values of `--format` that only a review has. */
export const REVIEW_FORMATS = {
  sarif: toSarif,
  "gitlab-quality": toCodeQuality,
  github: toAnnotations,
} satisfies Record<string, (review: Review) => string>;

const RULE = "agentao-review";

/** The review's `final_text`. */
export function toMarkdown({ summary, findings }: Review): string {
  const blocks = findings.map((finding) => `**${finding.severity}** \`${locationOf(finding)}\`\n${explain(finding)}`);
  return [summary, ...findings.length > 0 ? blocks : ["No findings."]].filter(Boolean).join("\n\n");
}

function explain({ message, suggestion }: Finding): string {
  if (suggestion === undefined) return message;
  return `${message}\n\nSuggested replacement:\n${fencedBlock(suggestion.replace(/\n$/, ""))}`;
}

/** SARIF 2.1.0. */
function toSarif({ findings }: Review): string {
  const results = withFingerprints(findings).map(({ finding, fingerprint }) => {
    const { path, line, end_line = line, severity, message, suggestion } = finding;
    const artifactLocation = { uri: path.split("/").map(encodeURIComponent).join("/"), uriBaseId: "%SRCROOT%" };
    // With no columns, a region covers its lines whole, but not the last one's line break.
    const region = { startLine: line, endLine: end_line };
    const replacements = [{ deletedRegion: region, insertedContent: { text: suggestion?.replace(/\n$/, "") } }];
    return {
      ruleId: RULE,
      level: severity,
      // In a message, braces are placeholders and square brackets make links.
      message: { text: message.replace(/[{}]/g, "$&$&").replace(/[[\]]/g, "\\$&") },
      locations: [{ physicalLocation: { artifactLocation, region } }],
      partialFingerprints: { "agentaoFinding/v1": fingerprint },
      fixes: suggestion === undefined ? undefined : [{ artifactChanges: [{ artifactLocation, replacements }] }],
    };
  });
  const rules = [{ id: RULE, shortDescription: { text: "A finding of a model's code review" } }];
  const runs = [{ tool: { driver: { name: "Agentao", version: VERSION, rules } }, results }];
  return safeJson({ $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs }, 2);
}

/** GitLab's Code Quality report. */
function toCodeQuality({ findings }: Review): string {
  const severities = { error: "critical", warning: "major", note: "info" };
  const issues = withFingerprints(findings).map(({ finding, fingerprint }) => ({
    description: finding.message,
    check_name: RULE,
    fingerprint,
    severity: severities[finding.severity],
    location: { path: finding.path, lines: { begin: finding.line, end: finding.end_line ?? finding.line } },
  }));
  return safeJson(issues, 2);
}

/** Workflow commands. Each is one line, so the model's text cannot start a command of its own. */
function toAnnotations({ findings }: Review): string {
  const data = (text: string) => terminalSafe(text).replace(/[%\r\n]/g, encodeURIComponent);
  const property = (text: string) => data(text).replace(/[:,]/g, encodeURIComponent);
  const annotations = findings.map((finding) => {
    const { path, line, end_line = line, severity } = finding;
    const place = `file=${property(path)},line=${line},endLine=${end_line}`;
    return `::${severity === "note" ? "notice" : severity} ${place},title=Agentao::${data(explain(finding))}`;
  });
  return annotations.join("\n");
}

/** A fingerprint leaves out the line, so that a finding stays the same when the code above it grows. */
function withFingerprints(findings: readonly Finding[]): { finding: Finding; fingerprint: string }[] {
  const counts = new Map<string, number>();
  return findings.map((finding) => {
    const key = JSON.stringify([finding.path, finding.message]);
    const count = counts.get(key) ?? 0;
    counts.set(key, count + 1);
    return { finding, fingerprint: createHash("sha256").update(`${key}${count}`).digest("hex") };
  });
}
