// The files of a bundle.

export const LAUNCHER_FILE = "cli.js";
export const CELL_FILE = "cell.js";
export const REHEARSAL_FILE = "rehearsal.js";
export const ASSET_FOLDER = "assets";
export const SPANS_FILE = "spans.json";

/** For each asset that lies in the executable before the runtime's own payload, its offset and its length. */
export type Spans = Record<string, readonly [number, number]>;

export const RIPGREP_ASSET = "rg";
export const TEMPLATE_ENGINE_ASSET = "minijinja";

export const PROGRAM = "program";

/** Large libraries that most runs never use. Each is a script of its own, so that the program's stays quick to load. */
export const SEPARATE_LIBRARIES: readonly string[] = [
  ...["acp", "archives", "csv", "json_schema", "mcp_client", "mdream", "opentelemetry", "re2js", "templates"],
  ...["terminal_ui", "unbash", "diff", "ipaddr", "ignore", "picomatch"],
];

export const SCRIPTS: readonly string[] = [PROGRAM, ...SEPARATE_LIBRARIES];

// With `.js`, Deno's compiler would take a script for a module.
export const sourceOf = (script: string): string => `${script}.txt`;
export const bytecodeOf = (script: string): string => `${script}.bytecode`;
