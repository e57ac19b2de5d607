// Files that are not imported as modules. A build replaces this module with `scripts/build/bundled_assets.ts`.

/** The entry point of the cell: the Worker that does the tools' file and process work. */
export const cellWorkerUrl: URL = new URL("../sandbox/cell/worker.ts", import.meta.url);

/** The entry point of the supervisor: the Worker that makes some system calls for commands. */
export const supervisorWorkerUrl: URL = new URL("../sandbox/supervisor/worker.ts", import.meta.url);

/** Where the installed ripgrep is. A bundle has no such file. */
export async function installedRipgrep(): Promise<string> {
  return (await import("npm:@vscode/ripgrep@1.18.0")).rgPath;
}

/** The bytes of the ripgrep program. */
export async function readRipgrep(): Promise<Uint8Array> {
  return Deno.readFileSync(await installedRipgrep());
}

/** The template engine's WebAssembly module. */
export function readTemplateEngine(): Uint8Array<ArrayBuffer> {
  return Deno.readFileSync(new URL(import.meta.resolve("npm:minijinja-js@2.11.0/dist/web/minijinja_js_bg.wasm")));
}
