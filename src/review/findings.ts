import { type Finding, type Review, SEVERITIES } from "../run/schemas/findings.ts";
import type { ChangedFile } from "./changed_files.ts";

export type Severity = Finding["severity"];

const MAX_RANGES_SHOWN = 30;

/** Says of each finding that lies on no line of the diff what the model could name in its place. */
export function misplacedFindings({ findings }: Review, files: readonly ChangedFile[]): string[] {
  return findings.flatMap((finding) => {
    const { path, line, end_line = line } = finding;
    const { ranges = [] } = files.find((file) => file.path === path) ?? {};
    if (end_line < line) return `the finding at ${locationOf(finding)} ends before it starts`;
    if (ranges.some(({ first, last }) => first <= line && end_line <= last)) return [];
    if (ranges.length === 0) {
      return `the diff has no numbered line in ${JSON.stringify(path)}: name a file of the diff, or use the summary`;
    }
    const shown = ranges.slice(0, MAX_RANGES_SHOWN).map(({ first, last }) => `${first}-${last}`).join(", ");
    return `the finding at ${locationOf(finding)} is not within one hunk of the diff, which has the lines ${shown}`;
  });
}

/** Joins the parts' reviews. The most serious findings come first, and none comes twice. */
export function mergeReviews(reviews: readonly Review[]): Review {
  const all = reviews.flatMap(({ findings }) => findings).toSorted((a, b) =>
    rankOf(a.severity) - rankOf(b.severity) || Number(a.path > b.path) - Number(a.path < b.path) || a.line - b.line
  );
  const copies = Map.groupBy(all, (finding) => `${locationOf(finding)} ${finding.message}`);
  return {
    summary: reviews.map(({ summary }) => summary.trim()).filter(Boolean).join("\n\n"),
    findings: [...copies.values()].flatMap((same) => same.slice(0, 1)),
  };
}

export function findingsAtLeast(severity: Severity, { findings }: Review): Finding[] {
  return findings.filter((finding) => rankOf(finding.severity) <= rankOf(severity));
}

export function locationOf({ path, line, end_line = line }: Finding): string {
  return `${path}:${line}${end_line === line ? "" : `-${end_line}`}`;
}

function rankOf(severity: Severity): number {
  return SEVERITIES.indexOf(severity);
}
