import { Buffer } from "node:buffer";
import { absolutePath } from "../../src/base/paths.ts";
import { createSandbox } from "../../src/sandbox/sandbox.ts";
import { memoryFileSystem } from "../../src/testing/memory_file_system.ts";
import { builtInTools } from "../../src/tools/built_in.ts";
import { tempWorkspace } from "../support/workspace.ts";

export const bytes = (...parts) =>
  Uint8Array.from(parts.flatMap((part) => typeof part === "string" ? [...new TextEncoder().encode(part)] : part));

export function utf16(text, order = "le") {
  const buffer = Buffer.from(`\ufeff${text}`, "utf16le");
  return new Uint8Array(order === "le" ? buffer : buffer.swap16());
}

/** The built-in tools on a context of the test's making. */
export function toolbox({ web = {}, environment = {}, workingDirectory = "/work", ...overrides } = {}) {
  const tools = builtInTools({ shellName: "bash", web, environment });
  const context = {
    workingDirectory,
    signal: new AbortController().signal,
    maxResultChars: 40_000,
    resolvePath: (path) => absolutePath(path, { workingDirectory }),
    mayRead: () => true,
    wouldAllow: () => Promise.resolve("allow"),
    progress() {},
    emit() {},
    ...overrides,
  };
  const invoke = async (member, name, args) => {
    const tool = tools.find((tool) => tool.name === name);
    return await tool[member](tool.parse(args), context);
  };
  return {
    output: (name, args) => invoke("execute", name, args),
    preview: (name, args) => invoke("preview", name, args),
    effects: (name, args) => invoke("effects", name, args),
    call: (name, args = {}) => invoke("execute", name, args).then((output) => output.text ?? output),
  };
}

/** The tools on these files in memory. */
export function inMemory(contents = {}, overrides = {}) {
  const entries = Object.entries({ "": "", ...contents }).map(([name, content]) => [`/work/${name}`, content]);
  const files = memoryFileSystem(Object.fromEntries(entries));
  const read = (name) => files.readBytes(`/work/${name}`);
  const text = async (name) => new TextDecoder("utf-8", { ignoreBOM: true }).decode(await read(name));
  return { ...toolbox({ files, ...overrides }), files, read, text };
}

/** The tools on real files, through the sandbox. `portable` has the same files without ripgrep. */
export async function onDisk(contents = {}, overrides = {}) {
  const workspace = await tempWorkspace(contents);
  const sandbox = createSandbox({
    places: { workingDirectory: workspace.path },
    mode: "workspace-write",
    commands: "allowed",
    settings: { required: false },
    environment: { PATH: Deno.env.get("PATH") },
    warn() {},
  });
  const { files, shell } = sandbox;
  const tools = (more) => toolbox({ workingDirectory: workspace.path, files, shell, ...overrides, ...more });
  return {
    ...workspace,
    ...tools(),
    tools,
    files,
    portable: tools({ files: { ...files, ripgrep: undefined } }),
    async [Symbol.asyncDispose]() {
      await sandbox.close();
      await workspace[Symbol.asyncDispose]();
    },
  };
}

export async function makeFifo(path) {
  await new Deno.Command("mkfifo", { args: [path] }).output();
}
