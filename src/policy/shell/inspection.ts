// The inspection list: programs, with the options under which they neither write nor start anything.
import { type CommandLine, isComplete, type SimpleCommand } from "./command_line.ts";
import { inspectGit } from "./inspect_git.ts";
import {
  hasOption,
  isLiteral,
  isSystemProgram,
  literalWord,
  type Option,
  programName,
  splitOptions,
  type Word,
} from "./words.ts";
import { isCodeChoosingVariable, rootsOfFind } from "./wrappers.ts";

/** What an inspection command shows. */
export type Inspection = {
  /** What it prints of `paths`. `tree` is the contents of every file below them. */
  shows: "nothing" | "names" | "contents" | "tree";
  paths: readonly Word[];
  /** It prints from git's objects, which may hold any tracked file. */
  showsTracked?: boolean;
  /** With `showsTracked`, the pathspecs that limit which files git prints. */
  limits?: readonly string[];
  /** The folder that its paths are relative to, if that is not the shell's, as with `git -C`. */
  folder?: string;
  /** Of the files below its paths, it reads only those whose names fit one of these globs. */
  onlyFiles?: readonly string[];
  /** Globs for the names of the folders below its paths that it does not enter. */
  skippedFolders?: readonly string[];
};

type Inspector = (args: Word[]) => Inspection | undefined;

const NOTHING: Inspection = { shows: "nothing", paths: [] };
const HERE: Word = literalWord(".");

/** For programs whose every operand may be a path. An option's value is then checked as one too, which does no harm. */
function reader(shows: Inspection["shows"], forbidden = ""): Inspector {
  return (args) => {
    const { options, operands } = splitOptions(args);
    return hasOption(options, forbidden) ? undefined : { shows, paths: operands.length ? operands : [HERE] };
  };
}

/** For programs that read no file, and are harmless if their arguments, joined by spaces, match the pattern. */
function withArguments(fitting: RegExp): Inspector {
  return (args) =>
    args.every(isLiteral) && fitting.test(args.map(({ value }) => value).join(" ")) ? NOTHING : undefined;
}

function each(programs: string, inspector: Inspector): Record<string, Inspector> {
  return Object.fromEntries(programs.split(" ").map((program) => [program, inspector]));
}

/** For grep and ripgrep, where telling the pattern from the paths takes knowing every option. */
function searcher(valueOptions: string, known: RegExp, isRecursive: (names: string[]) => boolean): Inspector {
  return (args) => {
    const { options, operands } = splitOptions(args, valueOptions);
    const names = options.map(({ name }) => name);
    if (!names.every((name) => known.test(name) || valueOptions.split(" ").includes(name))) return undefined;
    const paths = operands.slice(names.some((name) => /^(-e|--regexp|--files)$/.test(name)) ? 0 : 1);
    const shows = names.includes("--files") ? "names" : isRecursive(names) ? "tree" : "contents";
    return { shows, paths: paths.length ? paths : [HERE], ...grepFilters(options) };
  };
}

/** What grep skips, going by simple globs only. With `--exclude`, `--include` may skip nothing. */
function grepFilters(options: readonly Option[]): Pick<Inspection, "onlyFiles" | "skippedFolders"> {
  const globs = (wanted: string) =>
    options.filter(({ name }) => name === wanted).map(({ value }) => value?.value ?? "");
  const isPlain = (glob: string) => /^[\w.*?-]+$/.test(glob);
  const included = globs("--include");
  const limits = included.length > 0 && included.every(isPlain) && globs("--exclude").length === 0;
  return { onlyFiles: limits ? included : undefined, skippedFolders: globs("--exclude-dir").filter(isPlain) };
}

const SEARCH_VALUES = "-e -A -B -C -m --regexp --max-count --context --after-context --before-context";
const SEARCH_FLAGS = "ignore-case|line-number|count|files-with-matches|files-without-match|fixed-strings|word-regexp|" +
  "line-regexp|invert-match|only-matching|quiet|with-filename|no-filename|no-messages|text|null";
const SED_ADDRESS = String.raw`(\d+|\$|/[^/\\[\n]*/)`;
const SED_SUBSTITUTION = String.raw`s/(([^/\\[\n]|\\[^\nc])*/){2}[gpI\d]*`;
const SED_COMMAND = new RegExp(
  String.raw`^ *(${SED_ADDRESS}(,(\+\d+|${SED_ADDRESS}))?)?([pqd=]|${SED_SUBSTITUTION})$`,
);

const INSPECTORS = new Map<string, Inspector>(Object.entries(
  {
    ...each("basename df dirname echo false id nproc printenv pwd tr true type uname which whoami", () => NOTHING),
    // Not Cargo, Yarn or pnpm, which let a checkout choose the program that answers.
    ...each(
      "bash clang cmake deno g++ gcc java make node npm perl pip pip3 python python3 ruby",
      withArguments(/^--version$/),
    ),
    ...each("node npm", withArguments(/^(--version|-v)$/)),
    // `-v` and `%n` name a variable, which bash then evaluates or sets.
    ...each("test [", withArguments(/^(?!(.* )?-v)/s)),
    printf: withArguments(/^(?!-v|.*%[^A-Za-z%]*[hjlLtz]*n)/s),
    go: withArguments(/^version$/),
    date: (args) => args.every(({ value }) => /^(\+|-[uR]$|-I[a-z]*$)/.test(value)) ? NOTHING : undefined,
    env: withArguments(/^$/),
    exit: withArguments(/^\d*$/),
    set: withArguments(/^(-[eux]+( |$))*(-[eux]*o pipefail)?$/),
    command: ([first]) => first?.value === "-v" ? NOTHING : undefined,
    // BSD's `e` prints the environments of other processes.
    ps: (args) => args.some(({ value }) => /^[a-zA-Z]{0,5}e[auxwf]*$|^-\w*E|environ/.test(value)) ? undefined : NOTHING,
    cd: (args) =>
      args.length === 1 && args[0]?.kind === "literal" && !args[0].value.startsWith("-") ? NOTHING : undefined,
    ...each("ls readlink realpath stat", reader("names")),
    tree: reader("names", "-o -H -R --fromfile --fromtabfile --gitfile --infofile --hintro --houtro"),
    du: reader("names", "-X --files0-from --exclude-from"),
    ...each("cat cmp comm cut head nl od paste tac tail", reader("contents")),
    ...each("md5sum sha1sum sha256sum", reader("contents", "-c --check")),
    wc: reader("contents", "--files0-from"),
    file: reader(
      "contents",
      "-C -f -m -M -p -z -Z --compile --files-from --magic-file --preserve-date --uncompress-noreport",
    ),
    sort: reader("contents", "-o -T --output --compress-program --files0-from --random-source --temporary-directory"),
    diff: reader("tree", "-l -X --paginate --from-file --to-file --exclude-from"),
    // A second operand would be its output file.
    uniq: (args) =>
      splitOptions(args).operands.length > 1 || !args.every(isLiteral) ? undefined : reader("contents")(args),
    grep: searcher(
      `${SEARCH_VALUES} --include --exclude --exclude-dir`,
      new RegExp(
        `^(-[\\dEFGPiwxvcLloqsbHhnTZzaIrRU]|--(${SEARCH_FLAGS}|recursive|extended-regexp|perl-regexp|colou?r))$`,
      ),
      (names) => names.some((name) => /^(-[rR]|--recursive)$/.test(name)),
    ),
    rg: searcher(
      `${SEARCH_VALUES} -g -t -T -M -d -r --glob --type --type-not --max-depth --max-columns --sort --color`,
      new RegExp(
        `^(-[FPiSswxvcloqHInNuUaL0.]|--(${SEARCH_FLAGS}|files|hidden|no-ignore|smart-case|no-heading|json|column))$`,
      ),
      () => true,
    ),
    find: (args) =>
      args.some(({ value }) => /^-(exec|ok|delete|fprint|fls|files0)/.test(value))
        ? undefined
        : { shows: "names", paths: rootsOfFind(args) },
    sed(args) {
      const { options, operands: [script, ...paths] } = splitOptions(args);
      const onlyPrints = script?.kind === "literal" && script.value.split(";").every((part) => SED_COMMAND.test(part));
      return onlyPrints && options.every(({ name }) => /^-[nEr]$/.test(name))
        ? { shows: "contents", paths }
        : undefined;
    },
    jq(args) {
      const { options, operands: [, ...paths] } = splitOptions(args);
      const loadsFiles = hasOption(options, "-f -L --from-file --library-path --run-tests") ||
        args.some(({ value }) => /(?<![.\w])(import|include|modulemeta)\b/.test(value));
      return loadsFiles ? undefined : { shows: "contents", paths };
    },
    git: inspectGit,
  } satisfies Record<string, Inspector>,
));

/** What a command shows, or undefined if it is not on the list. The caller deals with words that are not literal. */
export function inspect([name, ...args]: readonly Word[]): Inspection | undefined {
  return isSystemProgram(name) ? INSPECTORS.get(programName(name))?.(args) : undefined;
}

/**
 * Whether a line is made of inspection commands alone, and so can change nothing. That cannot be said where the operator
 * sets a variable such as `PATH`, since `ls` may then be a program of the checkout.
 */
export function isInspection(line: CommandLine, variableNames: readonly string[] = []): boolean {
  return line.isPlain && isComplete(line) && line.commands.every(hasInspectionForm) &&
    !variableNames.some(isCodeChoosingVariable);
}

export function hasInspectionForm({ layers: [written = []], words, redirects }: SimpleCommand): boolean {
  const lead = written.slice(0, written.length - words.length).map(({ text }) => `${text} `).join("");
  const isKnown = ({ kind, text }: Word) =>
    kind !== "dynamic" || (words[0]?.value === "echo" && /^([^$`<>]|\$\?)*$/.test(text));
  return /^((LC_[A-Z]+|LANG|TZ)=[\w.-]+ )*(timeout \d+s? )?$/.test(lead) && words.every(isKnown) &&
    redirects.every(({ use, target }) => use !== "write" && target.kind !== "dynamic") && inspect(words) !== undefined;
}

/**
 * Whether a command is meant only to look, though what it reads may be unknown, as behind `xargs`. This is a guess, and
 * allows nothing.
 */
export function seemsOnlyToRead({ layers, trusted, words, redirects }: SimpleCommand): boolean {
  const isWrapped = trusted < layers.length - 1 && programName(layers[trusted]?.[0]) !== "xargs";
  if (isWrapped || redirects.some(({ use }) => use === "write")) return false;
  const holds = (pattern: RegExp) => words.some(({ value }) => pattern.test(value));
  switch (words[0]?.value) {
    // The commands that `find` starts are judged separately.
    case "find":
      return !holds(/^-(delete|fprint|fls)/);
    case "awk":
      return !holds(/^-[fi]|system|getline|print[^;}]{0,200}[>|]/);
    case "cd":
    case "read":
    case "printf":
    case "test":
    case "[":
      return true;
    default:
      return inspect(words) !== undefined;
  }
}
