import { parseCommandLine, type SimpleCommand } from "../../policy/shell/command_line.ts";
import { inspect, seemsOnlyToRead } from "../../policy/shell/inspection.ts";

/**
 * Whether a line's output is what the model asked to see, and no routine log: the line only looks, or a part of it prints
 * files. This is a guess that allows nothing, so it need not know which program a name such as `sed` stands for.
 */
export async function isRunToRead(source: string): Promise<boolean> {
  const commands = (await parseCommandLine(source)).commands.filter(({ onlyRunsScript }) => !onlyRunsScript);
  return commands.some(printsFiles) || commands.every((command) => inspect(command.words) || seemsOnlyToRead(command));
}

function printsFiles({ words, redirects }: SimpleCommand): boolean {
  if (redirects.some(({ use, text }) => use === "write" && !text.startsWith("2"))) return false;
  if (words[0]?.value === "git") return words.some(({ value }) => /^(blame|diff|grep|log|show)$/.test(value));
  const { shows, paths = [] } = inspect(words) ?? {};
  // The number in `| tail -n 20` is listed among the paths.
  return shows !== "names" && paths.some(({ value }) => !/^[+-]?\d*$/.test(value));
}
