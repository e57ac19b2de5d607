// The git commands on the inspection list.
import type { Inspection } from "./inspection.ts";
import { hasOption, isLiteral, literalWord, splitOptions, toPath, type Word } from "./words.ts";

const NOTHING: Inspection = { shows: "nothing", paths: [] };

/** Subcommands that can also change things. Each only lists if its arguments, joined by spaces, match the pattern. */
const LISTINGS = new Map(Object.entries({
  "--version": /^$/,
  branch: /^( (-[arv]+|--(all|list|remotes|verbose|show-current|merged|no-merged|no-color|sort=\S+)))*$/,
  config: /^ (--(local|global) )?(-l|--list|--get(-all|-regexp)?( [^-\s]\S*)*|\w[\w-]*\.[\w.-]+)$/,
  remote: /^( -v| --verbose| get-url \w+)?$/,
  tag: /^( (-l|--list|-n\d*|--sort=\S+))*$/,
  worktree: /^ list$/,
}));

const READERS = "status log diff show shortlog describe blame grep ls-files ls-tree rev-parse rev-list merge-base " +
  "show-ref check-ignore";
const FORBIDDEN = "-O -X --output --ext-diff --textconv --no-index --contents --show-signature --ignore-revs-file " +
  "--exclude-from --exclude-per-directory --pathspec-from-file --open-files-in-pager --help";
const PATCHES = "-p -u -U -c -L -v -W --patch-with-stat --patch-with-raw --unified --cc --dd --word-diff-regex " +
  "--color-words --verbose --diff-merges --remerge-diff --binary --function-context --check";
const SUMMARIES = "-s --stat --numstat --shortstat --name-only --name-status --no-patch";
const PICKAXES = "-S -G";
const VALUE_OPTIONS: Record<string, string> = {
  log: PICKAXES,
  show: PICKAXES,
  diff: PICKAXES,
  grep: "-A -B -C -m --after-context --before-context --context --max-count --max-depth --threads",
};
/** Options with which a subcommand reads the file that they name. */
const NAMES_A_FILE: Record<string, string> = { blame: "-S", grep: "-f" };

export function inspectGit(args: Word[]): Inspection | undefined {
  const [first, ...rest] = args;
  if (first?.value === "--no-pager") return inspectGit(rest);
  if (first?.value !== "-C") return inspectSubcommand(first?.value ?? "", rest);
  // The shell would expand a glob in its own folder, and git would look for the names in the other.
  const [folder, ...behind] = rest;
  const inspection = args.every(isLiteral) ? inspectGit(behind) : undefined;
  return folder && inspection && inspection.folder === undefined
    ? { ...inspection, folder: toPath(folder) }
    : undefined;
}

function inspectSubcommand(subcommand: string, args: Word[]): Inspection | undefined {
  const values = args.map(({ value }) => value);
  const listing = LISTINGS.get(subcommand);
  if (listing) {
    const isListing = !values.some((value) => /\s/.test(value)) && listing.test(["", ...values].join(" "));
    return isListing ? NOTHING : undefined;
  }
  const { options, operands } = splitOptions(
    args,
    Object.hasOwn(VALUE_OPTIONS, subcommand) ? VALUE_OPTIONS[subcommand] : "",
  );
  const isListed = READERS.split(" ").includes(subcommand) || (subcommand === "stash" && values[0] === "list") ||
    (subcommand === "reflog" && operands.every(({ value }) => /^(show|HEAD|\d+)$/.test(value)));
  // `%G` in a format runs gpg.
  const reachesOut = hasOption(options, `${FORBIDDEN} ${NAMES_A_FILE[subcommand] ?? ""}`) ||
    values.some((value) => value.includes("%G"));
  if (!isListed || reachesOut) return undefined;

  const named = values.includes("--") ? values.slice(values.indexOf("--") + 1) : [];
  // In `git grep -- x`, x is the pattern.
  const isLimited = named.length > 0 && (subcommand !== "grep" || operands.length > named.length) &&
    !named.some((path) => /^:|[*?[]/.test(path)) &&
    !hasOption(options, "--full-diff --follow");
  const limits = isLimited ? named : undefined;
  const paths = operands.map((word) => ({ ...word, value: word.value.replace(/^[^:]*:(\d:)?/, "") }));
  if (subcommand === "grep") {
    return { shows: "tree", paths: [...paths, ...limits ? [] : [literalWord(".")]], showsTracked: true, limits };
  }
  const printsChanges = subcommand !== "blame" && subcommand !== "check-ignore" &&
    (hasOption(options, PATCHES) || (/^(diff|show)$/.test(subcommand) && !hasOption(options, SUMMARIES)));
  if (!printsChanges && subcommand !== "blame" && subcommand !== "show") return NOTHING;
  // Given two paths outside a repository, `git diff` compares them as `diff -r` does.
  const comparesFiles = subcommand === "diff" && operands.length === 2 && !operands[0]?.value.startsWith("HEAD");
  return { shows: comparesFiles ? "tree" : "contents", paths, showsTracked: printsChanges, limits };
}
