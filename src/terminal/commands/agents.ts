import { oneLine } from "../../base/text.ts";
import { invalidInput } from "../../core/errors.ts";
import { reminder } from "../../core/messages.ts";
import type { SubAgents } from "../../extensions/agents/sub_agents.ts";
import { type AgentTask, hasEnded, report } from "../../extensions/agents/task.ts";
import { formatDuration } from "../../views/wording.ts";
import { type Action, firstWord, printList, type SlashCommand } from "../slash_command.ts";
import type { Workbench } from "../workbench.ts";

const TASK_HEADING = ["ID", "AGENT", "STATUS", "TIME", "TASK"];

const names = ({ features }: Workbench) => features?.subAgents.list().map(({ name }) => name) ?? [];
const taskIds = ({ features }: Workbench) => features?.subAgents.tasks().map(({ id }) => id) ?? [];

const list: Action = {
  summary: "List the sub-agents",
  async run(bench, _text, signal) {
    const { subAgents } = await bench.started(signal);
    const rows = subAgents.list().map(({ name, source, description }) => [name, source, oneLine(description, 160)]);
    printList(bench, ["NAME", "SOURCE", "DESCRIPTION"], rows, "There is no sub-agent. Add one to .agentao/agents/.");
  },
};

const dashboard: Action = {
  summary: "Watch the background tasks until all have ended; Ctrl-C leaves them running",
  async run(bench, _text, signal) {
    const { subAgents } = await bench.started(signal);
    const unfinished = () => subAgents.tasks().filter((task) => !hasEnded(task));
    if (unfinished().length > 0) {
      bench.view.print("Ctrl-C stops the watching, not the tasks.", "note");
      using _table = bench.view.showLive(() => [TASK_HEADING, ...unfinished().map(rowOf)]);
      const { promise: isOver, resolve } = Promise.withResolvers<void>();
      signal.addEventListener("abort", () => resolve());
      const unsubscribe = bench.agent.subscribe(() => unfinished().length === 0 && resolve());
      await isOver.finally(unsubscribe);
    }
    printTasks(bench, subAgents);
  },
};

export const agents: SlashCommand = { name: "agents", ...dashboard };

export const agent: SlashCommand = {
  name: "agent",
  takes: "[NAME TASK]",
  summary: "Give a sub-agent a task, and wait for it",
  choices: names,
  async run(bench, typed, signal) {
    if (!typed) return await list.run(bench, "", signal);
    const task = await (await bench.started(signal)).subAgents.run(...assignment(typed), { signal });
    bench.view.printMarkdown(report(task));
    // The person's next message is likely to refer to it.
    bench.agent.addMessage("user", reminder(`The user asked the sub-agent ${typed}\nIts report:\n${report(task)}`));
  },
  actions: {
    list,
    bg: {
      takes: "NAME TASK",
      summary: "The same in the background",
      choices: names,
      async run(bench, typed, signal) {
        const id = (await bench.started(signal)).subAgents.spawn(...assignment(typed));
        bench.view.print(`/agent status ${id} shows how it stands.`, "note");
      },
    },
    status: {
      takes: "[ID]",
      summary: "List the background tasks, or show one and its result",
      choices: taskIds,
      async run(bench, id, signal) {
        const { subAgents } = await bench.started(signal);
        if (!id) return printTasks(bench, subAgents);
        const task = subAgents.tasks().find((task) => task.id === id);
        if (!task) throw invalidInput(`There is no task "${id}". See /agent status`);
        bench.view.printMarkdown(hasEnded(task) ? report(task) : `${task.agent} is ${task.status}: ${task.task}`);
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
    async run(bench, id, signal) {
      const { subAgents } = await bench.started(signal);
      await subAgents[verb](id);
      printTasks(bench, subAgents);
    },
  };
}

function printTasks(bench: Workbench, subAgents: SubAgents): void {
  printList(bench, TASK_HEADING, subAgents.tasks().map(rowOf), "There is no background task.");
}

function rowOf(task: AgentTask): string[] {
  const time = formatDuration(hasEnded(task) ? task.durationMs : Date.now() - task.createdAt);
  return [task.id, task.agent, task.status, time, oneLine(task.task, 100)];
}

function assignment(typed: string): [name: string, task: string] {
  const [name, task] = firstWord(typed);
  if (!task) throw invalidInput(`Say what ${name} is to do, after its name`);
  return [name, task];
}
