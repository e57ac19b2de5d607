import { listFiles } from "../../records/files.ts";
import { PLAN_FILE, PLAN_HISTORY } from "../plan.ts";
import type { SlashCommand } from "../slash_command.ts";

const MAX_HISTORY_SHOWN = 20;

export const plan: SlashCommand = {
  name: "plan",
  takes: "[TASK]",
  summary: "Enter plan mode, where the model inspects and proposes",
  async run(app, task, signal) {
    await app.plan.enter();
    app.view.print("Plan mode: nothing is changed until you approve a plan. /plan implement leaves it.", "note");
    if (task) await app.send(task, signal);
  },
  actions: {
    show: {
      summary: "Show the saved plan",
      run({ files, view }) {
        const text = files.read(PLAN_FILE);
        if (text === undefined) view.print("There is no plan. /plan starts one.", "note");
        else view.printMarkdown(text);
      },
    },
    implement: {
      summary: "Leave plan mode, and keep the plan",
      async run({ agent, plan, view }) {
        if (plan.isOn) await agent.setPermissionMode(plan.modeForWork);
        view.print(`The mode is ${agent.permissionMode}. Say what to do next.`, "note");
      },
    },
    clear: {
      summary: "Move the plan to the history, and go back to the earlier mode",
      async run({ agent, plan, view }) {
        await plan.abandon();
        view.print(`There is no plan now, and the mode is ${agent.permissionMode}.`, "note");
      },
    },
    history: {
      summary: "List earlier plans",
      run({ files, view }) {
        const paths = listFiles(files.path(PLAN_HISTORY), ".md").sort().reverse().slice(0, MAX_HISTORY_SHOWN);
        view.print(paths.join("\n") || "There are no earlier plans.");
      },
    },
  },
};
