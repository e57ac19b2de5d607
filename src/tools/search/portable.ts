import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import type { FileSystem } from "../../core/ports/capabilities.ts";
import { entering, type IgnoreRules, isIgnored, rulesIn } from "../../os/git/ignore_rules.ts";
import { lineSplitter, textOf } from "../files/text.ts";
import { excerpt } from "./excerpt.ts";
import { type Engine, foldersDownTo, MAX_LINE_LENGTH, MAX_MATCHES, type Query, type Scope } from "./scope.ts";

const PARALLEL_READS = 16;
const BUSY_MS = 50;

/** Searches with the plain members of a file system, by ripgrep's rules. */
export function portableEngine(files: FileSystem, signal: AbortSignal): Engine {
  let lastPause = performance.now();
  /** A file system in memory never waits, and timers and signals would not get their turn. */
  async function pause(): Promise<void> {
    if (performance.now() - lastPause > BUSY_MS) {
      await new Promise((resolve) => setTimeout(resolve));
      lastPause = performance.now();
    }
    signal.throwIfAborted();
  }

  async function walk(scope: Scope, visit: (path: string) => Promise<void> | void): Promise<string[]> {
    const { root, inRepository } = scope;
    const unreadable: string[] = [];
    const skip = (path: string) => {
      signal.throwIfAborted();
      unreadable.push(path);
    };

    async function descend(prefix: string, level: number, inherited: IgnoreRules): Promise<void> {
      await pause();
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

    async function visitAll(paths: string[]): Promise<void> {
      const queue = paths.filter(scope.includes).values();
      await Promise.all(Array.from({ length: PARALLEL_READS }, async () => {
        for (const path of queue) await visit(path)?.catch(() => skip(path));
      }));
    }

    if (scope.file) await visitAll([scope.file]);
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
      const find = await finderFor(query);
      return await walk(scope, async (path) => {
        const lines: string[] = [];
        let [line, count] = [0, 0];
        const split = lineSplitter(MAX_LINE_LENGTH, (text) => {
          line++;
          const index = find(text);
          if (index >= 0 && count++ < MAX_MATCHES) lines.push(excerpt(line, text, index));
        });
        for await (const { text, last } of textOf(join(scope.root, path), { files, signal })) {
          if (text.includes("\0")) return;
          split(text, last);
          await pause();
        }
        if (count > 0) collector.add(path, count, lines);
      });
    },
  };
}

/** Gives where a line first matches, or -1. A model's expression runs on RE2, which takes linear time. */
async function finderFor({ pattern, regex, caseSensitive }: Query): Promise<(line: string) => number> {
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
