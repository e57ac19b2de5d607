/** Files by their relative path. */
export type Files = Readonly<Record<string, string>>;

/** One replacement, made wherever `from` occurs in the file. */
export type Edit = { file: string; from: string; to: string };

/**
 * A small job and its reference solution. The model may change only the files that the solution changes, and the
 * script that judges it needs a POSIX shell and its usual utilities.
 */
export type SmallTask =
  & { name: string; prompt: string; files: Files }
  & (
    /** Any fix passes that makes each command print what is expected. */
    | { kind: "repair"; expected: Readonly<Record<string, string>>; solution: readonly Edit[] }
    /** The files must come out as the solution leaves them. */
    | { kind: "edit"; solution: readonly Edit[] }
    /** The answer goes into a file. */
    | { kind: "question"; answer: string }
  );

export const ANSWER_FILE = "answer.txt";

export const lines = (...lines: string[]): string => lines.map((line) => `${line}\n`).join("");
