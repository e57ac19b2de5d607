import { abortable } from "../../base/time.ts";
import { invalidInput } from "../../core/errors.ts";
import type { TerminalApp } from "../app.ts";
import { type Action, firstWord, parseCount, printList, type SlashCommand } from "../slash_command.ts";

const choices = ({ acpAgents }: TerminalApp) => acpAgents?.list().map(({ name }) => name) ?? [];

const list: Action = { summary: "List the agents of .agentao/acp.json", run: (app) => printStates(app) };

export const acp: SlashCommand = {
  name: "acp",
  ...list,
  actions: {
    list,
    status: { takes: "[NAME]", summary: "Show how one stands", choices, run: printStates },
    start: { ...control("start", "Start one, or all that have autoStart"), takes: "[NAME]" },
    stop: control("stop", "Stop one"),
    restart: control("restart", "Stop one and start it again"),
    cancel: control("cancel", "Cancel its present prompt"),
    send: {
      takes: "NAME TEXT",
      summary: "Send it a message, as @NAME TEXT does",
      choices,
      run: (app, typed, signal) => sendToAgent(app, ...firstWord(typed), signal),
    },
    logs: {
      takes: "NAME [LINES]",
      summary: "Show the end of its error output",
      choices,
      async run(app, typed) {
        const [name, count] = firstWord(typed);
        const lines = (await app.loadAcpAgents()).logs(name, count ? parseCount(count) : undefined);
        app.view.print(app.agent.mask(lines.join("\n")) || `${name} has written nothing.`);
      },
    },
  },
};

export async function sendToAgent(app: TerminalApp, name: string, text: string, signal: AbortSignal): Promise<void> {
  if (!text) throw invalidInput(`Say what ${name} is to do, after its name`);
  const stopReason = await (await app.loadAcpAgents()).send(name, app.agent.mask(text), signal);
  if (stopReason !== "end_turn") app.view.print(`${name} did not finish: ${stopReason}`, "warning");
}

function control(verb: "start" | "stop" | "restart" | "cancel", summary: string): Action {
  return {
    takes: "NAME",
    summary,
    choices,
    async run(app, name, signal) {
      await abortable(Promise.resolve((await app.loadAcpAgents())[verb](name)), signal);
      await printStates(app, name);
    },
  };
}

async function printStates(app: TerminalApp, only = ""): Promise<void> {
  const rows = (await app.loadAcpAgents()).list()
    .filter(({ name }) => !only || name === only)
    .map(({ name, state, description, problem }) => [name, state, app.agent.mask(problem ?? description)]);
  const none = `There is no agent ${only && `"${only}" `}in a trusted .agentao/acp.json.`;
  printList(app, ["NAME", "STATE", "DETAIL"], rows, none);
}
