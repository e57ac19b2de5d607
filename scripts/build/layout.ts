// The names of a bundle's files, which the build and the launcher share.

export const LAUNCHER_FILE = "cli.js";
export const CELL_FILE = "cell.js";
export const SUPERVISOR_FILE = "supervisor.js";
export const REHEARSAL_FILE = "rehearsal.js";
export const ASSET_FOLDER = "assets";
export const SPANS_FILE = "spans.json";

/** The offset and the length of each asset in the executable. Only a build with `npm_runtime.ts` has any. */
export type Spans = Record<string, readonly [number, number]>;

export const RIPGREP_ASSET = "rg";
export const MODEL_TABLE_ASSET = "models";
export const TEMPLATE_ENGINE_ASSET = "minijinja";

/** The script that holds what every run needs. */
export const PROGRAM = "program";

/** Makes the launcher report whether V8 accepts the bytecode of the scripts that are named after it. */
export const CHECK_BYTECODE_FLAG = "--check-bytecode";

/**
 * The libraries that a run does not load at its start. Each is bundled alone, since code that it shared with the program
 * would be loaded at every start. `tests/scripts/build_test.ts` compares this list with the module graph.
 */
export const SEPARATE_LIBRARIES: readonly string[] = [
  ...[
    "acp",
    "archives",
    "csv",
    "json_schema",
    "mcp_client",
    "markdown",
    "opentelemetry",
    "re2js",
    "templates",
  ],
  ...["terminal_ui", "unbash", "diff", "ipaddr", "ignore", "picomatch", "config_formats", "aws_signature"],
];

// With `.js`, Deno's compiler would take a script for a module.
export const SOURCE_SUFFIX = ".txt";
export const sourceAsset = (script: string): string => `${script}${SOURCE_SUFFIX}`;
export const bytecodeAsset = (script: string): string => `${script}.bytecode`;
