import { oneLine } from "../../base/text.ts";
import { invalidInput } from "../../core/errors.ts";
import { reminder } from "../../core/messages.ts";
import type { SubAgents } from "../../extensions/agents/sub_agents.ts";
import { type AgentTask, hasEnded, report } from "../../extensions/agents/task.ts";
import { formatDuration } from "../../views/format.ts";
import type { TerminalApp } from "../app.ts";
import { type Action, firstWord, printList, type SlashCommand } from "../slash_command.ts";

const TASK_HEADING = ["ID", "AGENT", "STATUS", "TIME", "TASK"];

const names = ({ features }: TerminalApp) => features?.subAgents.list().map(({ name }) => name) ?? [];
const taskIds = ({ features }: TerminalApp) => features?.subAgents.tasks().map(({ id }) => id) ?? [];

const list: Action = {
  summary: "List the sub-agents",
  async run(app, _text, signal) {
    const { subAgents } = await app.started(signal);
    const rows = subAgents.list().map(({ name, source, description }) => [name, source, oneLine(description, 160)]);
    printList(app, ["NAME", "SOURCE", "DESCRIPTION"], rows, "There is no sub-agent. Add one to .agentao/agents/.");
  },
};

const dashboard: Action = {
  summary: "Watch the background tasks until all have ended; Ctrl-C leaves them running",
  async run(app, _text, signal) {
    const { subAgents } = await app.started(signal);
    const unfinished = () => subAgents.tasks().filter((task) => !hasEnded(task));
    if (unfinished().length > 0) {
      app.view.print("Ctrl-C stops the watching, not the tasks.", "note");
      using _table = app.view.showLive(() => [TASK_HEADING, ...unfinished().map(taskRow)]);
      const { promise: isOver, resolve } = Promise.withResolvers<void>();
      signal.addEventListener("abort", () => resolve());
      const unsubscribe = app.agent.subscribe(() => unfinished().length === 0 && resolve());
      await isOver.finally(unsubscribe);
    }
    printTasks(app, subAgents);
  },
};

export const agents: SlashCommand = { name: "agents", ...dashboard };

export const agent: SlashCommand = {
  name: "agent",
  takes: "[NAME TASK]",
  summary: "Give a sub-agent a task, and wait for it",
  choices: names,
  async run(app, typed, signal) {
    if (!typed) return await list.run(app, "", signal);
    const task = await (await app.started(signal)).subAgents.run(...parseAssignment(typed), { signal });
    app.view.printMarkdown(report(task));
    // The user's next message is likely to refer to it.
    app.agent.addMessage("user", reminder(`The user asked the sub-agent ${typed}\nIts report:\n${report(task)}`));
  },
  actions: {
    list,
    bg: {
      takes: "NAME TASK",
      summary: "The same in the background",
      choices: names,
      async run(app, typed, signal) {
        const id = (await app.started(signal)).subAgents.spawn(...parseAssignment(typed));
        app.view.print(`/agent status ${id} shows how it stands.`, "note");
      },
    },
    status: {
      takes: "[ID]",
      summary: "List the background tasks, or show one and its result",
      choices: taskIds,
      async run(app, id, signal) {
        const { subAgents } = await app.started(signal);
        if (!id) return printTasks(app, subAgents);
        const task = subAgents.tasks().find((task) => task.id === id);
        if (!task) throw invalidInput(`There is no task "${id}". See /agent status`);
        app.view.printMarkdown(hasEnded(task) ? report(task) : `${task.agent} is ${task.status}: ${task.task}`);
      },
    },
    dashboard,
    cancel: taskAction("cancel", "Stop a background task"),
    delete: taskAction("delete", "Stop it and drop its record"),
  },
};

function taskAction(verb: "cancel" | "delete", summary: string): Action {
  return {
    takes: "ID",
    summary,
    choices: taskIds,
    async run(app, id, signal) {
      const { subAgents } = await app.started(signal);
      await subAgents[verb](id);
      printTasks(app, subAgents);
    },
  };
}

function printTasks(app: TerminalApp, subAgents: SubAgents): void {
  printList(app, TASK_HEADING, subAgents.tasks().map(taskRow), "There is no background task.");
}

function taskRow(task: AgentTask): string[] {
  const time = formatDuration(hasEnded(task) ? task.durationMs : Date.now() - task.createdAt);
  return [task.id, task.agent, task.status, time, oneLine(task.task, 100)];
}

function parseAssignment(typed: string): [name: string, task: string] {
  const [name, task] = firstWord(typed);
  if (!task) throw invalidInput(`Say what ${name} is to do, after its name`);
  return [name, task];
}
