import type { JsonObject } from "../../base/json.ts";
import { didYouMean, wordsOf } from "../../base/text.ts";
import { invalidInput } from "../../core/errors.ts";
import { problemWith } from "../../extensions/mcp/config.ts";
import type { TerminalApp } from "../app.ts";
import { type Action, printList, type SlashCommand } from "../slash_command.ts";

const FILE = ".agentao/mcp.json";
const ADD_USAGE = "[--http|--sse] NAME COMMAND|URL [ARGUMENTS]";

const list: Action = {
  summary: "Show how the MCP servers stand",
  async run(app, _text, signal) {
    const servers = (await app.started(signal)).mcp?.status() ?? [];
    const rows = servers.map(({ name, transport = "", tools, status, error }) => [
      name,
      transport,
      `${tools}`,
      error ? `${status}: ${app.agent.mask(error)}` : status,
    ]);
    printList(app, ["NAME", "TRANSPORT", "TOOLS", "STATUS"], rows, "No MCP server is running.");
  },
};

export const mcp: SlashCommand = {
  name: "mcp",
  ...list,
  actions: {
    list,
    add: {
      takes: ADD_USAGE,
      summary: `Add a server to ${FILE}, for the next start`,
      async run(app, typed) {
        const { name, server } = parseServer(wordsOf(typed));
        const problem = problemWith(server);
        if (problem) throw invalidInput(`The server was not added: ${problem}`);
        if (app.agent.mask(typed) !== typed) {
          throw invalidInput(`That would put a secret into ${FILE}. Write $VARIABLE in its place`);
        }
        const { trusted } = await editServers(app, (servers) => {
          if (Object.hasOwn(servers, name)) throw invalidInput(`${FILE} has "${name}" already. /mcp remove it first`);
          return { ...servers, [name]: server };
        });
        const next = trusted ? "It starts with the next session." : "It starts once you have run `agentao trust`.";
        app.view.print(`Added ${name} to ${FILE}. ${next}`, "note");
      },
    },
    remove: {
      takes: "NAME",
      summary: "Take a server out of that file",
      choices: ({ features }) => features?.mcp?.status().map(({ name }) => name) ?? [],
      async run(app, name) {
        await editServers(app, (servers) => {
          const { [name]: removed, ...others } = servers;
          if (removed && Object.hasOwn(servers, name)) return others;
          throw invalidInput(`${FILE} has no server "${name}"${didYouMean(name, Object.keys(servers))}`);
        });
        app.view.print(`Removed ${name} from ${FILE}. If it is running, it stays until you leave.`, "note");
      },
    },
  },
};

function parseServer(words: string[]) {
  const type = /^--(http|sse)$/.exec(words[0] ?? "")?.[1];
  const [name, target, ...args] = words.slice(type ? 1 : 0);
  const isUrl = type !== undefined || /^https?:\/\//i.test(target ?? "");
  if (!name || !target || name.startsWith("-") || isUrl && args.length > 0) {
    throw invalidInput(`Usage: /mcp add ${ADD_USAGE}`);
  }
  const server: { type: string; url: string } | { command: string; args: string[] } = isUrl
    ? { type: type ?? "http", url: target }
    : { command: target, args };
  return { name, server };
}

/** Edits the servers and keeps the file's layout, since another MCP client may read it too. */
async function editServers({ files }: TerminalApp, change: (servers: JsonObject) => JsonObject) {
  const { readMcpFile } = await import("../../extensions/mcp/config_file.ts");
  return await files.updateTrusted("mcp.json", (document) => {
    const { entries } = readMcpFile(files.path("mcp.json"));
    const wrapper = Object.keys(document).find((key) => JSON.stringify(document[key]) === JSON.stringify(entries));
    return wrapper ? { ...document, [wrapper]: change(entries) } : { mcpServers: change(entries) };
  });
}
