import type { Archive } from "./archives.ts";

/**
 * A bug that one release of a package has and the next has not. No two bugs are from one package, since the workspace of
 * the newer would hold the fix of the older.
 */
export type Bug = {
  name: string;
  /** What a user would report: the symptom, and not the fix. */
  report: string;
  broken: Archive;
  fixed: Archive;
  /** The tests and what defines them, as paths or globs. They come from the fixed release, and are protected. */
  tests: readonly string[];
  /** The paths of the fixed release that make the tests pass. */
  solution: readonly string[];
  /** The command that runs the tests. */
  command: string;
  /** All that the tests need beyond the toolchain, with indirect dependencies. */
  dependencies?: readonly Archive[];
  env?: Readonly<Record<string, string>>;
  toolchain: Toolchain;
};

/** How the projects of one language are set up. */
export type Toolchain = {
  language: string;
  /** What must be installed, in words, and a command that fails without it. */
  needs: string;
  probe: string;
  /** The commands that install dependencies from their files, with no network. */
  setup?(dependencies: readonly { name: string; file: string }[]): string[];
  /** Lines for `.gitignore`, for what the setup and the tests write. */
  ignored?: readonly string[];
  env?: Readonly<Record<string, string>>;
};
