import { wordsOf } from "../../base/text.ts";
import type { PluginCommand } from "./plugin.ts";

/**
 * The message that a slash command stands for. `$ARGUMENTS` is all that was typed after its name, and `$1` to `$9` are
 * its words, with quotes keeping words together. Newer commands for Claude Code count from `$0`, so a command that
 * uses `$0` is numbered that way. A command that uses none of them gets the arguments at its end.
 */
export function commandPrompt(command: PluginCommand, typed: string): string {
  const all = typed.trim();
  const words = wordsOf(all);
  const placeholder = /\$ARGUMENTS(?:\[(\d+)\])?|\$(\d)(?!\.?\d)/g;
  const first = command.body.match(placeholder)?.includes("$0") ? 0 : 1;
  let used = false;
  const prompt = command.body.replace(placeholder, (_, index, position) => {
    used = true;
    if (index === undefined && position === undefined) return all;
    return words[index === undefined ? position - first : Number(index)] ?? "";
  });
  return used || all === "" ? prompt : `${prompt}\n\nArguments: ${all}`;
}
