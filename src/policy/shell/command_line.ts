import type { Word } from "./words.ts";
import type { Unwrapped } from "./wrappers.ts";

/** Stands for a working directory that the line does not reveal. */
export const UNKNOWN_FOLDER = "\0";

export type Redirect = {
  /** As written. */
  text: string;
  /** `none` touches no file: `2>&1`, `>/dev/null`. `text` is a here-document or here-string. */
  use: "read" | "write" | "text" | "none";
  target: Word;
};

export type SimpleCommand = Unwrapped & {
  /** The innermost layer: the program that really runs, and its arguments. */
  words: Word[];
  /** Its own redirections, and those of the compound commands around it. */
  redirects: readonly Redirect[];
  /** The working directories that it may have after earlier `cd` commands, relative to where the line starts. */
  folders: readonly string[];
  /** It only runs code whose commands are listed too, as `bash -c 'make'` does. */
  onlyRunsScript: boolean;
};

/** Everything that a command line can start, as far as its text shows. */
export type CommandLine = {
  commands: SimpleCommand[];
  /** No loops, functions or background jobs: each command runs at most once, and is waited for. */
  isPlain: boolean;
  /** A function that starts copies of itself. */
  hasForkBomb: boolean;
  syntaxError?: string;
  /** The line exceeds a size limit, so `commands` is not complete. */
  isTooComplex: boolean;
};

export function isComplete(line: CommandLine): boolean {
  return line.syntaxError === undefined && !line.isTooComplex;
}

/** The parser is loaded with the first command. */
export async function parseCommandLine(source: string): Promise<CommandLine> {
  if (Deno.build.os === "windows") return (await import("./cmd_reader.ts")).readWindowsLine(source);
  return (await import("./bash_reader.ts")).readBash(source);
}
