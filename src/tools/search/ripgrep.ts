import type { FileSystem } from "../../core/ports/capabilities.ts";
import { excerpt } from "../output.ts";
import { type Engine, MAX_LINE_LENGTH, MAX_MATCHES, type Scope, type ShownLine } from "./scope.ts";

const BINARY_NOTICE = /: (?:WARNING: stopped searching binary file after match|binary file matches) \(found .*\)\r?$/;

export function ripgrepEngine(ripgrep: NonNullable<FileSystem["ripgrep"]>, signal: AbortSignal): Engine {
  /**
   * Runs ripgrep, passing its output on in blocks that end with `terminator`. Gives the paths that could not be read.
   */
  async function run(scope: Scope, args: string[], terminator: string, onBlock: (block: string) => void) {
    const decoder = new TextDecoder();
    let pending = "";
    const { exitCode, stderr } = await ripgrep({
      args: [...args, ...scopeArguments(scope)],
      cwd: scope.root,
      signal,
      onStdout(chunk) {
        const end = chunk.lastIndexOf(terminator.charCodeAt(0)) + 1;
        if (end > 0) {
          onBlock(pending + decoder.decode(chunk.subarray(0, end)));
          pending = "";
        }
        if (end < chunk.length) pending += decoder.decode(chunk.subarray(end), { stream: true });
      },
    });
    signal.throwIfAborted();
    if (exitCode === 0 || exitCode === 1) return [];

    // ripgrep's messages about a path are never passed on, since the model may not be allowed to know of that path.
    const unreadable = [...stderr.head.matchAll(/^rg: \.\/(.*?): .*\(os error \d+\)$/gm)];
    const fatal = stderr.head.replace(/^rg: (?:\.?\/|No files were searched).*\n?|^Running with --debug.*\n?/gm, "");
    if (exitCode === 2 && (unreadable.length > 0 || fatal === "")) return unreadable.map(([, path]) => path!);
    const problem = fatal.replace(/^rg: /, "").split("\n\n")[0]!.trim() || "ripgrep was ended";
    throw new (/regex|not allowed/.test(problem) ? SyntaxError : Error)(problem);
  }

  return {
    files: (scope, onFile) =>
      run(scope, ["--files"], "\0", (block) => {
        for (let start = 0, end; (end = block.indexOf("\0", start)) >= 0; start = end + 1) {
          const path = block.slice(start + "./".length, end);
          if (scope.includes(path)) onFile(path);
        }
      }),

    async lines(scope, { pattern, regex, caseSensitive }, collector) {
      // A file's lines come together, each as `./path NUL line:column:text`.
      let file = { label: "", count: 0, wanted: false, lines: [] as ShownLine[] };
      let partialLabel = "";
      const endFile = () => {
        const path = file.label.slice("./".length);
        if (file.count > 0 && scope.includes(path)) collector.add(path, file.count, file.lines);
      };
      const args = [
        ...["--with-filename", "--no-heading", "--line-number", "--column", "--crlf", "--no-mmap"],
        ...[`--max-columns=${MAX_LINE_LENGTH}`, "--max-columns-preview"],
        caseSensitive ? "--case-sensitive" : "--ignore-case",
        regex ? "--no-fixed-strings" : "--fixed-strings",
        `--regexp=${pattern}`,
      ];
      const unreadable = await run(scope, args, "\n", (block) => {
        for (let start = 0, end; (end = block.indexOf("\n", start)) >= 0; start = end + 1) {
          const separator = block.indexOf("\0", start);
          if (separator < 0 || separator > end) {
            const line = partialLabel + block.slice(start, end);
            const isNotice = BINARY_NOTICE.test(line);
            if (isNotice && line.startsWith(`${file.label}: `)) file.count = 0;
            // Anything else is the start of a name with a line break in it.
            partialLabel = isNotice ? "" : `${line}\n`;
            continue;
          }
          const label = partialLabel + block.slice(start, separator);
          partialLabel = "";
          if (label !== file.label) {
            endFile();
            file = { label, count: 0, wanted: collector.wants(label.slice("./".length)), lines: [] };
          }
          if (file.count++ < MAX_MATCHES && file.wanted) file.lines.push(parseMatch(block.slice(separator + 1, end)));
        }
      });
      endFile();
      return unreadable;
    },
  };
}

function scopeArguments({ listed = [""], skipped, depth, names, checkout, inheritsIgnores }: Scope): string[] {
  return [
    ...["--no-config", "--no-ignore-global", "--no-ignore-messages", "--hidden", "--null", "--path-separator=/"],
    // In a repository this flag would let a `.gitignore` above it, such as one for dotfiles, hide everything.
    ...checkout ? [] : ["--no-require-git"],
    ...inheritsIgnores ? [] : ["--no-ignore-parent"],
    ...depth < Infinity ? [`--max-depth=${depth}`] : [],
    // Unlike `--glob`, a type does not bring ignored files back.
    ...names ? [...names.map((name) => `--type-add=wanted:${name}`), "--type=wanted"] : [],
    ...skipped.map((name) => `--glob=!${name}${name === ".git" ? "" : "/"}`),
    "--",
    ...listed.map((path) => `./${path}`),
  ];
}

function parseMatch(record: string): ShownLine {
  const [prefix, number, column = "1"] = /^(\d+):(?:(\d+):)?/.exec(record)!;
  const text = record.slice(prefix.length, record.endsWith("\r") ? -1 : undefined);
  // The column counts bytes.
  const index = new TextEncoder().encodeInto(text, new Uint8Array(Number(column) - 1)).read;
  return { number: Number(number), text: excerpt(text, index) };
}
