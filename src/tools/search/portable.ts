import { join } from "node:path";
import { foldersDownTo } from "../../base/paths.ts";
import { Yielder } from "../../base/yielder.ts";
import { messageOf } from "../../core/errors.ts";
import type { FileSystem } from "../../core/ports/capabilities.ts";
import { entering, type IgnoreRules, isIgnored, rulesIn } from "../../os/git/ignore_rules.ts";
import { lineSplitter, readTextChunks } from "../files/text.ts";
import { excerpt } from "../output.ts";
import { type Engine, MAX_LINE_LENGTH, MAX_MATCHES, type Query, type Scope, type ShownLine } from "./scope.ts";

const PARALLEL_READS = 16;

/** Searches without ripgrep, by the same rules, with only the required methods of a file system. */
export function portableEngine(files: FileSystem, signal: AbortSignal): Engine {
  // A file system in memory never waits, so without pauses no timer or signal would get its turn.
  const yielder = new Yielder(signal);
  async function checkpoint(): Promise<void> {
    if (yielder.isPauseDue) await yielder.pause();
    signal.throwIfAborted();
  }

  async function walk(scope: Scope, visit: (path: string) => Promise<void> | void): Promise<string[]> {
    const { root } = scope;
    const inRepository = scope.checkout !== undefined;
    const unreadable: string[] = [];
    const skip = (path: string) => {
      signal.throwIfAborted();
      unreadable.push(path);
    };

    async function descend(prefix: string, level: number, inherited: IgnoreRules): Promise<void> {
      await checkpoint();
      const folder = join(root, prefix);
      const entries = await files.listDir(folder).catch(() => skip(prefix.slice(0, -1))) ?? [];
      const has = (name: string) => entries.some((entry) => entry.name === name);
      const rules = await rulesIn(folder, entering(folder, inherited), { files, inRepository, has });
      const wanted = entries.filter(({ name, kind }) =>
        !((kind === "directory" || name === ".git") && scope.skipped.includes(name)) &&
        !isIgnored(join(folder, name), kind === "directory", rules)
      );
      await visitAll(wanted.filter(({ kind }) => kind === "file").map(({ name }) => prefix + name));
      for (const { name, kind } of wanted) {
        if (kind === "directory" && level < scope.depth) await descend(`${prefix}${name}/`, level + 1, rules);
      }
    }

    async function visitAll(paths: readonly string[]): Promise<void> {
      const queue = paths.filter(scope.includes).values();
      await Promise.all(Array.from({ length: PARALLEL_READS }, async () => {
        for (const path of queue) await visit(path)?.catch(() => skip(path));
      }));
    }

    if (scope.listed) await visitAll(scope.listed);
    else {
      let rules: IgnoreRules = [];
      for (const folder of scope.inheritsIgnores ? foldersDownTo(root).slice(0, -1) : []) {
        rules = await rulesIn(folder, entering(folder, rules), { files, inRepository });
      }
      await descend("", 1, rules);
    }
    return unreadable;
  }

  return {
    files: walk,
    async lines(scope, query, collector) {
      const find = await compileQuery(query);
      return await walk(scope, async (path) => {
        const lines: ShownLine[] = [];
        let [line, count] = [0, 0];
        const split = lineSplitter(MAX_LINE_LENGTH, (text) => {
          line++;
          const index = find(text);
          if (index >= 0 && count++ < MAX_MATCHES) lines.push({ number: line, text: excerpt(text, index) });
        });
        for await (const { text, last } of readTextChunks(join(scope.root, path), { files, signal })) {
          if (text.includes("\0")) return;
          split(text, last);
          await checkpoint();
        }
        if (count > 0) collector.add(path, count, lines);
      });
    },
  };
}

/**
 * Makes a function that gives the index of a line's first match, or -1. Regular expressions run on RE2, in linear time.
 */
async function compileQuery({ pattern, regex, caseSensitive }: Query): Promise<(line: string) => number> {
  if (!regex) {
    if (caseSensitive) return (line) => line.indexOf(pattern);
    const literal = new RegExp(RegExp.escape(pattern), "iu");
    return (line) => line.search(literal);
  }
  const { RE2JS } = await import("../../libs/re2js.ts");
  try {
    const expression = RE2JS.compile(pattern, caseSensitive ? 0 : RE2JS.CASE_INSENSITIVE);
    return (line) => {
      if (!expression.test(line)) return -1;
      const matcher = expression.matcher(line);
      return matcher.find() ? matcher.start() : -1;
    };
  } catch (error) {
    throw new SyntaxError(messageOf(error));
  }
}
