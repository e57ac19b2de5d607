// Tells the lines of a git config that can start no program from all others. Whatever git might read in another way
// than we do counts among the others.
import { unlessFailing } from "../../os/files.ts";
import { save, type SavedEntry } from "./saved_tree.ts";

/** The keys of each section that name no program, no hook and no file of more settings. */
const HARMLESS = new Map(Object.entries({
  advice: /./,
  branch: /^(remote|merge|rebase|description|autosetupmerge|autosetuprebase|sort)$/,
  checkout: /^defaultremote$/,
  color: /./,
  commit: /^(gpgsign|verbose|cleanup)$/,
  core:
    /^(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|worktree|autocrlf|safecrlf|eol|quotepath|longpaths|whitespace|abbrev|sparsecheckout(cone)?)$/,
  diff: /^(algorithm|renames|renamelimit|noprefix|colormoved)$/,
  extensions: /^(objectformat|refstorage|worktreeconfig|relativeworktrees)$/,
  fetch: /^(prune|prunetags|parallel|recursesubmodules)$/,
  gc: /^(auto|autodetach)$/,
  index: /^(sparse|version)$/,
  init: /^defaultbranch$/,
  lfs: /^repositoryformatversion$/,
  log: /^(date|decorate|follow)$/,
  merge: /^(conflictstyle|ff|renamelimit)$/,
  pull: /^(rebase|ff)$/,
  push: /^(default|autosetupremote|followtags)$/,
  rebase: /^(autostash|autosquash|updaterefs)$/,
  remote: /^(url|fetch|tagopt|mirror|promisor|partialclonefilter)$/,
  rerere: /^(enabled|autoupdate)$/,
  status: /^(short|branch|showuntrackedfiles)$/,
  submodule: /^(url|active|branch|recurse)$/,
  tag: /^(gpgsign|sort)$/,
  user: /^(name|email|useconfigonly)$/,
}));

/** `header` is the line that began the section. A plain header and a blank line set nothing. */
type Line = { text: string; header: string; key?: string; kind: "harmless" | "other" | "header" | "blank" };

function classify(config: string): Line[] {
  let header = "";
  let allowed: RegExp | undefined;
  let isContinued = false;
  return config.split(/(?<=\n)/).map((text): Line => {
    const continues = isContinued;
    isContinued = /\\\r?\n$/.test(text);
    const section = /^\[([a-z]+)(?: "[^"\\\n]*")?\]\r?\n?$/i.exec(text)?.[1]?.toLowerCase();
    if (text.trimStart().startsWith("[")) {
      // After a backslash in a comment, git reads this as a header, and after one in a value it does not.
      allowed = continues ? undefined : HARMLESS.get(section ?? "");
      header = text;
      return { text, header, kind: section === undefined || continues ? "other" : "header" };
    }
    if (continues) return { text, header, kind: "other" };
    if (text.trim() === "") return { text, header, kind: "blank" };
    const [, name = "", value = ""] = /^[ \t]*([a-z]+) = ([^\\\n]*)\n?$/i.exec(text) ?? [];
    const key = name.toLowerCase();
    // A URL such as `ext::program` is run by a remote helper.
    return { text, header, key, kind: allowed?.test(key) && !value.includes("::") ? "harmless" : "other" };
  });
}

/** The config of a new repository, with only its harmless settings. */
export function harmlessGitConfig(config: string): string {
  const isKept = ({ kind, text }: Line) =>
    kind === "header" ? HARMLESS.has(/\w+/.exec(text)![0].toLowerCase()) : kind !== "other";
  return classify(config).filter(isKept).map(({ text }) => text).join("");
}

/** What a saved config should be now: as it was, but with the harmless changes that the file on disk has. */
export function withHarmlessChanges(path: string, saved: SavedEntry): SavedEntry {
  const current = save(path, saved);
  if (current === saved || current?.kind !== "file" || (saved && saved.kind !== "file")) return saved;
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  const [before, after] = [saved?.bytes, current.bytes].map((bytes) => unlessFailing(() => decoder.decode(bytes)));
  if (before === undefined || after === undefined) return saved;
  const merged = mergeHarmlessChanges(before, after);
  return merged === before
    ? saved
    : { kind: "file", mode: (saved ?? current).mode, bytes: new TextEncoder().encode(merged) };
}

export function mergeHarmlessChanges(before: string, after: string): string {
  const earlierLines = classify(before);
  const remoteOf = ({ header }: Line) => /^\[remote (".*")/i.exec(header)?.[1];
  const remotes = new Set(earlierLines.map(remoteOf).filter(Boolean));
  // These would send a later checkout to another folder, or a later push to a repository with hooks of its own.
  const redirects = (line: Line) =>
    line.key === "worktree" || line.key === "bare" || (line.key === "url" && remotes.has(remoteOf(line))) ||
    (line.key === "remote" && /=.*[/:]/.test(line.text));
  const [earlier, later] = [earlierLines, classify(after)].map((lines) => ({
    harmless: format(lines.filter((line) => line.kind === "harmless" && !redirects(line))),
    others: format(lines.filter((line) => line.kind === "other" || (line.kind === "harmless" && redirects(line)))),
  }));
  if (later!.harmless === earlier!.harmless) return before;
  // The empty line ends a value that the last line continues.
  return later!.others === earlier!.others ? after : `${earlier!.others}\n${later!.harmless}`;
}

/** Writes lines as a config, each under its own header. */
function format(lines: Line[]): string {
  const ended = (text: string) => text === "" || text.endsWith("\n") ? text : `${text}\n`;
  return lines.map(({ text, header }, index) =>
    header === text || header === lines[index - 1]?.header ? ended(text) : ended(header) + ended(text)
  ).join("");
}
