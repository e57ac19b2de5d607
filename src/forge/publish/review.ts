// Publishes a review: a comment on the lines of each new finding, and one summary that later reviews update.
import { sha256 } from "../../base/hash.ts";
import { type Finding, reviewSchema, SEVERITIES } from "../../run/schemas/findings.ts";
import { counted } from "../../views/format.ts";
import { codeSpan, list } from "../../views/markdown.ts";
import { createOnce } from "../apis/rest_client.ts";
import type { FileDiff, Forge, LineComment } from "../forge.ts";
import { marker, ownMarkerOf } from "../marker.ts";
import { putComment } from "./comment.ts";
import { exactCode, inertCode, inertLine, inertMarkdown } from "./inert.ts";
import { orUndo, type Outcome, type Publication, pullRequestNumber } from "./publication.ts";
import { parsePart, requireSuccess } from "./run_folder.ts";
import { joinBlocks, RESERVED_CHARS, runFacts } from "./run_text.ts";

/** More than this in one review runs into the forges' limits on creating content. */
const MAX_LINE_COMMENTS = 50;
const MAX_MESSAGE_CHARS = 8000;
const MAX_SUGGESTION_CHARS = 16_000;

type DiffLine = { text: string; oldLine?: number };
type Place = { file: FileDiff; lines: DiffLine[]; isWhole: boolean };
type Placed = { finding: Finding; place: Place; mark: string };
type Posted = { mark: string; line?: number };

export async function publishReview(publication: Publication): Promise<Outcome> {
  const { forge, run: { result, base }, key } = publication;
  requireSuccess(result);
  const { summary, findings } = parsePart(reviewSchema, result.output, 'the findings of "agentao review"');
  const number = pullRequestNumber(publication);
  const [pullRequest, diff, earlier] = await Promise.all([
    forge.pullRequest(number),
    forge.diff(number),
    postedFindings(forge, number),
  ]);
  if (base !== undefined && base !== pullRequest.commit) {
    throw new Error(
      `The review is of ${base.slice(0, 12)}, but ${pullRequest.url} is at ${pullRequest.commit.slice(0, 12)}: ` +
        "review that commit",
    );
  }

  const { fresh, standing, unplaced } = await sortOut(findings, diff, earlier);
  const comments = fresh.map((placed) => lineComment(forge, placed));
  const text = joinBlocks(
    list("Findings with no comment on their line", unplaced, findingLine),
    list("Findings on lines that an earlier review commented on", standing, findingLine),
  );
  const room = (forge.maxBodyChars - RESERVED_CHARS) / 2;
  const body = joinBlocks(
    marker("review", key),
    `**Review of ${pullRequest.commit}: ${counted(findings.length, "finding")}**`,
    inertMarkdown(summary, room),
    inertMarkdown(text, room),
    runFacts(result),
  );
  const { outcome, undo } = await putComment(publication, { kind: "pull_request", number }, body);
  if (comments.length > 0 && !publication.isDryRun) {
    const isPosted = async () => (await postedFindings(forge, number)).length > earlier.length || undefined;
    const post = () => createOnce<unknown>(() => forge.addReview(pullRequest, comments), isPosted);
    await orUndo(post, { what: "The summary", undo });
  }
  return {
    ...outcome,
    action: outcome.action === "unchanged" && comments.length > 0 ? "updated" : outcome.action,
    url: outcome.url ?? pullRequest.url,
    line_comments: comments.map(({ path, line, body }) => ({ path, line, body })),
  };
}

/** The findings that have a comment. Resolved ones count, since a person has dealt with them. */
async function postedFindings(forge: Forge, number: number): Promise<Posted[]> {
  const [viewer, threads] = await Promise.all([forge.viewer(), forge.threads(number)]);
  return threads.flatMap(({ comments, line }) =>
    comments.flatMap((comment) => ownMarkerOf(comment, viewer) ?? []).map((mark) => ({ mark, line }))
  );
}

/** Tells the findings that get a comment from those that have one, and from those that cannot get one. */
async function sortOut(findings: readonly Finding[], diff: readonly FileDiff[], posted: readonly Posted[]) {
  const rank = ({ severity }: Finding) => SEVERITIES.indexOf(severity);
  const open = new Set<Placed>(), unplaced: Finding[] = [], standing: Finding[] = [];
  for (const finding of findings.toSorted((a, b) => rank(a) - rank(b))) {
    const place = placeOf(finding, diff);
    if (place) open.add({ finding, place, mark: await findingMarker(place) });
    else unplaced.push(finding);
  }

  // Each comment stands for one finding. Among lines with the same text, the one that it is on goes first.
  const unmatched = new Set(posted);
  for (const isNear of [covers, () => true]) {
    for (const placed of open) {
      const match = unmatched.values().find(({ mark, line }) => mark === placed.mark && isNear(placed.finding, line));
      if (!match) continue;
      unmatched.delete(match);
      open.delete(placed);
      standing.push(placed.finding);
    }
  }
  const fresh = [...open];
  unplaced.push(...fresh.splice(MAX_LINE_COMMENTS).map(({ finding }) => finding));
  return { fresh, standing, unplaced };
}

function covers({ line, end_line = line }: Finding, other = 0): boolean {
  return other >= line && other <= end_line;
}

/** A model words a finding anew each time, and lines move. So a finding is known by its file and its line's text. */
async function findingMarker({ file, lines }: Place): Promise<string> {
  return marker("finding", (await sha256(`${file.path}\0${lines[0]!.text.trim()}`)).slice(0, 20));
}

/** The finding's lines, as far as they lie in the hunk of the first. A forge takes no comment anywhere else. */
function placeOf({ path, line, end_line = line }: Finding, diff: readonly FileDiff[]): Place | undefined {
  const file = diff.find((it) => it.path === path);
  const hunk = file?.hunks.find(({ newStart, newLines }) => line >= newStart && line < newStart + newLines);
  if (!file || !hunk) return undefined;
  const after: DiffLine[] = [];
  let oldLine = hunk.oldStart;
  for (const text of hunk.lines) {
    if (text.startsWith("+")) after.push({ text: text.slice(1) });
    else if (text.startsWith("-")) oldLine++;
    else if (!text.startsWith("\\")) after.push({ text: text.slice(1), oldLine: oldLine++ });
  }
  const lines = after.slice(line - hunk.newStart, Math.max(line, end_line) - hunk.newStart + 1);
  return lines.length > 0 ? { file, lines, isWhole: line + lines.length - 1 === end_line } : undefined;
}

function lineComment(forge: Forge, { finding, place, mark }: Placed): LineComment {
  const { file: { path, oldPath }, lines } = place;
  const { line, severity, message } = finding;
  const body = joinBlocks(
    mark,
    `**${severity[0]!.toUpperCase()}${severity.slice(1)}**`,
    inertMarkdown(message, MAX_MESSAGE_CHARS),
    suggestionBlock(forge, finding, place),
  );
  return { path, oldPath, line, endLine: line + lines.length - 1, oldLine: lines[0]!.oldLine, body };
}

/** A suggestion that a reader can apply has to be exact, and to cover just its lines. Any other is shown as a diff. */
function suggestionBlock(forge: Forge, { suggestion }: Finding, { lines, isWhole }: Place): string | undefined {
  if (suggestion === undefined) return undefined;
  const text = suggestion.replaceAll("\r\n", "\n").replace(/\n$/, "");
  const removed = lines.map((line) => `-${line.text.replace(/\r$/, "")}`);
  const diff = [...removed, ...text ? text.split("\n").map((line) => `+${line}`) : []].join("\n");
  if (diff.length > MAX_SUGGESTION_CHARS) return "The suggested change is too long to show.";
  const info = isWhole && forge.suggestionInfo?.(lines.length);
  return info && exactCode(text, info) || inertCode(diff, "diff");
}

function findingLine({ path, line, severity, message }: Finding): string {
  return `${codeSpan(`${path}:${line}`)} (${severity}): ${inertLine(message, 1000)}`;
}
