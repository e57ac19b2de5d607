import { invalidInput } from "../../core/errors.ts";
import type { TerminalApp } from "../app.ts";
import { parseChoice, type SlashCommand } from "../slash_command.ts";

/** No model takes all of these levels. `none` asks for no reasoning, while `off` leaves the effort to the server. */
const EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max", "off"];

export const model: SlashCommand = {
  name: "model",
  takes: "[NAME]",
  summary: "List the endpoint's models, or switch to one",
  async run(app, name, signal) {
    const { agent, view } = app;
    if (name) agent.setModel(name);
    view.print(`The model is ${agent.model.model}.`, "note");
    if (!name) printNames(app, await agent.listAvailableModels({ signal }), agent.model.model);
  },
};

export const provider: SlashCommand = {
  name: "provider",
  takes: "[NAME]",
  summary: "List the providers that have settings, or switch to one",
  choices: ({ agent }) => agent.listProviders(),
  run(app, name) {
    const { agent, view } = app;
    if (!name) return printNames(app, agent.listProviders(), agent.model.provider);
    agent.setModel({ provider: name.toUpperCase() });
    view.print(`The provider is ${agent.model.provider}, and the model ${agent.model.model}.`, "note");
  },
};

export const temperature: SlashCommand = {
  name: "temperature",
  takes: "[0-2|off|on]",
  summary: "Show or set the temperature; off leaves it to the server",
  choices: () => ["off", "on"],
  run(app, typed) {
    const { agent, view } = app;
    if (typed) {
      const temperature = parseTemperature(typed.toLowerCase(), app);
      app.lastTemperature = temperature ?? agent.model.temperature ?? app.lastTemperature;
      agent.setModel({ temperature });
    }
    view.print(`The temperature is ${agent.model.temperature ?? "left to the server"}.`, "note");
  },
};

export const thinking: SlashCommand = {
  name: "thinking",
  takes: "[EFFORT|off]",
  summary: "Show or set the reasoning effort, from none to max",
  choices: () => EFFORTS,
  run({ agent, view }, typed) {
    if (typed) {
      const effort = parseChoice(typed, EFFORTS);
      agent.setModel({ reasoningEffort: effort === "off" ? undefined : effort });
    }
    view.print(`The reasoning effort is ${agent.model.reasoningEffort ?? "left to the server"}.`, "note");
  },
};

function parseTemperature(typed: string, { agent, lastTemperature }: TerminalApp): number | undefined {
  if (typed === "off") return undefined;
  const value = typed === "on" ? agent.model.temperature ?? lastTemperature ?? NaN : Number(typed);
  if (value >= 0 && value <= 2) return value;
  throw invalidInput("Give a temperature from 0 to 2, as in /temperature 0.7");
}

function printNames({ view }: TerminalApp, names: readonly string[], present: string | undefined): void {
  view.print(names.map((name) => `${name === present ? "*" : " "} ${name}`).join("\n") || "None was found.");
}
