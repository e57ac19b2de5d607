import { abortable } from "../../base/time.ts";
import { invalidInput } from "../../core/errors.ts";
import { type Action, countOf, firstWord, printList, type SlashCommand } from "../slash_command.ts";
import type { Workbench } from "../workbench.ts";

const choices = ({ acpAgents }: Workbench) => acpAgents?.list().map(({ name }) => name) ?? [];

const list: Action = { summary: "List the agents of .agentao/acp.json", run: (bench) => printStates(bench) };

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
      run: (bench, typed, signal) => sendToAgent(bench, ...firstWord(typed), signal),
    },
    logs: {
      takes: "NAME [LINES]",
      summary: "Show the end of its error output",
      choices,
      async run(bench, typed) {
        const [name, count] = firstWord(typed);
        const lines = (await bench.loadAcpAgents()).logs(name, count ? countOf(count) : undefined);
        bench.view.print(bench.agent.mask(lines.join("\n")) || `${name} has written nothing.`);
      },
    },
  },
};

export async function sendToAgent(bench: Workbench, name: string, text: string, signal: AbortSignal): Promise<void> {
  if (!text) throw invalidInput(`Say what ${name} is to do, after its name`);
  const stopReason = await (await bench.loadAcpAgents()).send(name, bench.agent.mask(text), signal);
  if (stopReason !== "end_turn") bench.view.print(`${name} did not finish: ${stopReason}`, "warning");
}

function control(verb: "start" | "stop" | "restart" | "cancel", summary: string): Action {
  return {
    takes: "NAME",
    summary,
    choices,
    async run(bench, name, signal) {
      await abortable(Promise.resolve((await bench.loadAcpAgents())[verb](name)), signal);
      await printStates(bench, name);
    },
  };
}

async function printStates(bench: Workbench, only = ""): Promise<void> {
  const rows = (await bench.loadAcpAgents()).list()
    .filter(({ name }) => !only || name === only)
    .map(({ name, state, description, problem }) => [name, state, bench.agent.mask(problem ?? description)]);
  const none = `There is no agent ${only && `"${only}" `}in a trusted .agentao/acp.json.`;
  printList(bench, ["NAME", "STATE", "DETAIL"], rows, none);
}
