import { didYouMean, oneLine } from "../../base/text.ts";
import { invalidInput } from "../../core/errors.ts";
import type { SkillStatus } from "../../extensions/skills/skills.ts";
import { counted } from "../../views/format.ts";
import { describeAdditions, describeSkillState, pluginProblems } from "../../views/labels.ts";
import { type Action, printList, type SlashCommand } from "../slash_command.ts";

const DESCRIPTION_CHARS = 160;

export const skills: SlashCommand = {
  name: "skills",
  summary: "List the skills",
  async run(app, _text, signal) {
    const rows = (await app.started(signal)).skills.list().map((skill) => [
      skill.name,
      describeSkillState(skill),
      skill.source,
      oneLine(skill.description, DESCRIPTION_CHARS),
    ]);
    printList(app, ["NAME", "STATE", "SOURCE", "DESCRIPTION"], rows, "There are no skills.");
  },
  actions: {
    activate: skillAction("activate", "Have the model follow a skill", ({ enabled, active }) => enabled && !active),
    deactivate: skillAction("deactivate", "Have it stop following one", ({ active }) => active),
    disable: skillAction("disable", "Turn a skill off for this project", ({ enabled }) => enabled),
    enable: skillAction("enable", "Turn it on again", ({ enabled }) => !enabled),
    reload: {
      summary: "Read the skill folders again",
      async run(app, _text, signal) {
        const { skills } = await app.started(signal);
        await skills.reload();
        app.view.print(`Found ${counted(skills.list().length, "skill")}.`, "note");
      },
    },
  },
};

function skillAction(
  verb: "activate" | "deactivate" | "disable" | "enable",
  summary: string,
  fits: (skill: SkillStatus) => boolean,
): Action {
  return {
    takes: "NAME",
    summary,
    choices: ({ features }) => features?.skills.list().filter(fits).map(({ name }) => name) ?? [],
    async run(app, name, signal) {
      const { skills } = await app.started(signal);
      if (verb === "activate" || verb === "deactivate") skills[verb](name);
      else await app.files.change("skills_config.json", () => skills[verb](name));
      app.view.print(`The skill ${name} is ${verb}d.`, "note");
    },
  };
}

export const tools: SlashCommand = {
  name: "tools",
  takes: "[NAME]",
  summary: "List the tools, or show one's schema",
  choices: ({ agent }) => agent.listTools().map(({ name }) => name),
  async run(app, typed, signal) {
    await app.started(signal);
    const { agent, view } = app;
    const all = agent.listTools();
    if (!typed) {
      return view.printTable(all.map(({ name, description }) => [name, oneLine(description, DESCRIPTION_CHARS)]));
    }
    const tool = all.find(({ name }) => name === typed);
    if (!tool) throw invalidInput(`There is no tool "${typed}"${didYouMean(typed, all.map(({ name }) => name))}`);
    view.print(`${tool.name}: ${tool.description}\n${JSON.stringify(tool.parameters, null, 2)}`);
  },
};

export const plugins: SlashCommand = {
  name: "plugins",
  aliases: ["plugin"],
  summary: "List the plugins, and what is wrong with them",
  async run(app, _text, signal) {
    const { plugins } = await app.started(signal);
    const rows = plugins.map((plugin) => {
      const { qualifiedName, version = "", source, status } = plugin;
      return [qualifiedName, version, source, status, describeAdditions(plugin)];
    });
    printList(app, ["NAME", "VERSION", "SOURCE", "STATUS", "ADDS"], rows, "No plugin is loaded.");
    const { errors, warnings } = pluginProblems(plugins);
    for (const problem of [...errors, ...warnings]) app.view.print(problem, "warning");
  },
};
