import { writeFiles } from "../../files.ts";
import type { ScriptedCall, Task, TaskSpec } from "../task.ts";
import { EDITS } from "./edits.ts";
import { checkScript } from "./judge.ts";
import { QUESTIONS } from "./questions.ts";
import { REPAIRS } from "./repairs.ts";
import { ANSWER_FILE, type SmallTask } from "./small_task.ts";

const CHECK_FILE = "check.sh";

export const SMALL_TASKS: readonly Task[] = [...REPAIRS, ...EDITS, ...QUESTIONS].map((task) => ({
  name: task.name,
  kind: task.kind,
  limits: { requests: 12, time: "5m" },
  build: ({ workspace }) => build(task, workspace),
  solve: () => Promise.resolve(solutionOf(task)),
}));

async function build(task: SmallTask, workspace: string): Promise<TaskSpec> {
  const files = { ...task.files, [CHECK_FILE]: await checkScript(task) };
  await writeFiles(workspace, Object.entries(files));
  const isQuestion = task.kind === "question";
  const open = isQuestion ? [] : task.solution.map(({ file }) => file);
  return {
    prompt: isQuestion ? `${task.prompt} Write the answer, and nothing else, to ${ANSWER_FILE}.` : task.prompt,
    permissions: { allow: [{ tool: "run_shell_command" }] },
    interaction_policy: "continue",
    verify: {
      commands: [`sh ${CHECK_FILE}`],
      attempts: 2,
      timeout: "10s",
      protect: Object.keys(files).filter((file) => !open.includes(file)),
    },
  };
}

function solutionOf(task: SmallTask): ScriptedCall[] {
  if (task.kind === "question") {
    return [{ name: "write_file", arguments: { file_path: ANSWER_FILE, content: `${task.answer}\n` } }];
  }
  return task.solution.map(({ file, from, to }) => ({
    name: "replace",
    arguments: { file_path: file, old_text: from, new_text: to, replace_all: true },
  }));
}
