import { Uint8ArrayWriter, ZipWriter } from "npm:@zip.js/zip.js@2.24.0/lib/zip-core-native.js";
import { packTar } from "npm:modern-tar@0.8.6";
import { createRedactor } from "../../src/policy/secrets/redactor.ts";
import { extensionHost } from "../support/mcp_host.ts";
import { tempWorkspace } from "../support/workspace.ts";

export function skillText(name, body = `Steps of ${name}.`) {
  return `---\nname: ${name}\ndescription: About ${name}\n---\n${body}\n`;
}

/** An archive's entries are text, `{text, mode}` or `{link}`. */
function normalised(entries) {
  return Object.entries(entries).map(([name, it]) => ({
    name,
    mode: 0o644,
    ...typeof it === "string" ? { text: it } : it,
  }));
}

export async function zip(entries) {
  const writer = new ZipWriter(new Uint8ArrayWriter(), {
    useWebWorkers: false,
    zip64: false,
    filenameValidation: "tolerant",
  });
  for (const { name, text, mode, link } of normalised(entries)) {
    await writer.add(name, new Blob([link ?? text]).stream(), { unixMode: mode | (link ? 0o120000 : 0o100000) });
  }
  return await writer.close();
}

export async function tarGz(entries) {
  const tar = await packTar(
    normalised(entries).map(({ name, text = "", mode, link }) => ({
      header: { name, mode, size: text.length, type: link ? "symlink" : "file", linkname: link },
      body: text,
    })),
  );
  return await new Response(new Blob([tar]).stream().pipeThrough(new CompressionStream("gzip"))).bytes();
}

export function agentText(frontMatter = "", body = "Do as asked.") {
  return `---\ndescription: A helper\n${frontMatter}\n---\n${body}\n`;
}

/** A hook file in Claude Code's shape. A handler is a command, or an object that may also have the `matcher`. */
export function hooksJson(events) {
  const rule = (entry) => {
    const { matcher, ...handler } = typeof entry === "string" ? { command: entry } : entry;
    return { matcher, hooks: [{ type: "command", ...handler }] };
  };
  const rules = Object.entries(events).map(([event, entries]) => [event, [entries].flat().map(rule)]);
  return JSON.stringify({ hooks: Object.fromEntries(rules) });
}

/** A workspace, a home and the host that an extension is made with, which keeps its warnings and events. */
export async function hostWithFiles({ files = {}, homeFiles = {}, trusted = false, ...overrides } = {}) {
  const [work, home] = await Promise.all([tempWorkspace(files), tempWorkspace(homeFiles)]);
  const host = extensionHost(work.path);
  return {
    ...host,
    work,
    homeFolder: home,
    home: home.path,
    agentaoHome: home.at(".agentao"),
    trustsProject: () => Promise.resolve(trusted),
    warn: (message) => host.warn(message.replaceAll(work.path, ".").replaceAll(home.path, "~")),
    redactor: createRedactor(["known-secret-value"]),
    ...overrides,
    async [Symbol.asyncDispose]() {
      for (const folder of [work, home]) await folder[Symbol.asyncDispose]();
    },
  };
}
