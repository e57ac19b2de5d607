import { type Envelope, type RunOptions, runSpec, type SpecCandidates } from "../../mod.ts";
import { emptyFolder, writeFiles } from "../files.ts";
import { EDITS } from "./edits.ts";
import { checkScript } from "./judge.ts";
import { QUESTIONS } from "./questions.ts";
import { REPAIRS } from "./repairs.ts";
import { ANSWER_FILE, type Task } from "./task.ts";

export const TASKS: readonly Task[] = [...REPAIRS, ...EDITS, ...QUESTIONS];

const CHECK_FILE = "check.sh";

export type TaskOptions = RunOptions & {
  /** The workspace. What it holds is removed first. */
  folder: string;
  maxRequests: number;
  /** A duration, as in a spec. */
  time: string;
  candidates?: SpecCandidates;
};

/** Gives the model one task in a fresh workspace. It has passed if the result's status is `ok`. */
export async function runTask(
  task: Task,
  { folder, maxRequests, time, candidates, ...options }: TaskOptions,
): Promise<Envelope> {
  const files = { ...task.files, [CHECK_FILE]: await checkScript(task) };
  await emptyFolder(folder);
  await writeFiles(folder, Object.entries(files));
  const isQuestion = task.kind === "question";
  const open = isQuestion ? [] : task.solution.map(({ file }) => file);
  return await runSpec({
    prompt: isQuestion ? `${task.prompt} Write the answer, and nothing else, to ${ANSWER_FILE}.` : task.prompt,
    cwd: folder,
    permissions: { allow: [{ tool: "run_shell_command" }] },
    interaction_policy: "continue",
    tools: { disabled: ["web_fetch", "web_search"] },
    max_iterations: maxRequests,
    budget: { time },
    candidates,
    verify: {
      commands: [`sh ${CHECK_FILE}`],
      attempts: 2,
      timeout: "10s",
      protect: Object.keys(files).filter((file) => !open.includes(file)),
    },
  }, { isolated: true, ...options });
}
