import { join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { firstAndMore } from "../../base/text.ts";
import { invalidInput } from "../../core/errors.ts";
import { escapeReminderTags, reminder } from "../../core/messages.ts";
import type { FileChange } from "../../core/tool.ts";
import { hasEnded } from "../../extensions/agents/task.ts";
import { countChangedLines, diffLines } from "../../views/diff.ts";
import { counted } from "../../views/format.ts";
import type { TurnChanges } from "../changes/session_changes.ts";
import type { UndoResult } from "../changes/undo.ts";
import { parsePath, type SlashCommand } from "../slash_command.ts";

const MAX_DIFF_LINES = 2_000;
const MAX_LISTED_FILES = 200;

export const diff: SlashCommand = {
  name: "diff",
  takes: "[PATH]",
  summary: "Show what the agent has changed in this session, or in one file or folder",
  async run(app, typed) {
    const { agent, view } = app;
    const turns = await app.changes.turns();
    const { findChangedFiles } = await import("../changes/session_diff.ts");
    const scope = typed && parsePath(typed.replace(/^@/, ""), app);
    const files = (await findChangedFiles(turns, agent))
      .filter(({ path }) => !scope || isWithin(join(agent.workingDirectory, path), scope));
    const shown: FileChange[] = [];
    const rows: string[][] = [];
    let totalLines = 0;
    let isCut = files.length > MAX_LISTED_FILES;
    for (const { path, state, note, change: readChange } of files.slice(0, MAX_LISTED_FILES)) {
      const change = readChange();
      const lines = change ? diffLines(change) : [];
      const { added, removed } = countChangedLines(lines);
      rows.push([state, agent.mask(path), [change && `+${added} -${removed}`, note].filter(Boolean).join(", ")]);
      if (files.length > 1 && totalLines + lines.length > MAX_DIFF_LINES) isCut = true;
      else if (change && lines.length > 0) {
        shown.push({ ...change, path: agent.mask(path) });
        totalLines += lines.length;
      }
    }
    view.printChanges(shown);
    if (files.length > 0) view.printTable(rows);
    else view.print(`The agent has changed nothing ${typed ? `under ${typed}` : "in this session"}.`, "note");
    if (isCut) {
      view.print(`Not all of the ${files.length} files are shown. /diff PATH shows a file or a folder.`, "note");
    }
    if (turns.some(({ hasUnseenChanges }) => hasUnseenChanges)) view.print(UNSEEN, "warning");
  },
};

export const undo: SlashCommand = {
  name: "undo",
  summary: "Take back the last turn's changes to files; repeat it to go further back",
  async run({ agent, view, changes, features }) {
    if (features?.subAgents.tasks().some((task) => !hasEnded(task))) {
      throw invalidInput("A background agent may still change files. Wait for it, or stop it with /agent cancel ID");
    }
    const turn = (await changes.turns()).findLast(({ isUndone }) => !isUndone);
    if (!turn) return view.print("There is nothing to undo.", "note");
    const { undoTurn } = await import("../changes/undo.ts");
    // A background command could otherwise swap a folder for a symlink between our check and our write.
    await agent.endProcesses();
    const result = await undoTurn(turn, agent.workingDirectory);
    const report = agent.mask(describeUndo(turn, result));
    const news = "The user ran /undo, which also ended any background commands. Read files again before you edit them.";
    agent.addMessage("user", reminder(`${news}\n${escapeReminderTags(report)}`));
    view.print(report);
    if (turn.hasUnseenChanges) view.print(UNSEEN, "warning");
    if (!result.copiesFolder) return;
    view.print(`In case you edited a file while a command ran, ${result.copiesFolder} has what was replaced.`, "note");
  },
};

const UNSEEN = "Some commands' changes could not be followed, and are not included.";

function describeUndo({ title, hasCommands, hasMovedHead }: TurnChanges, { undone, left }: UndoResult): string {
  const undoneLines = undone.map(({ path, restored, keepsLaterEdits }) =>
    `${restored ? "restored" : "removed "}  ${path}${keepsLaterEdits ? " (later edits were kept)" : ""}`
  );
  return [
    `Undid the changes to ${counted(undone.length, "file")} from "${title}".`,
    ...listed(undoneLines),
    ...listed(left.map(({ path, reason }) => `not undone  ${path}: ${reason}`)),
    ...hasCommands ? ["What commands did to ignored files, to git's index or outside the workspace stays."] : [],
    ...hasMovedHead ? ["The turn also made a commit or changed the branch. That stays, so check git status."] : [],
  ].join("\n");
}

function listed(lines: readonly string[]): string[] {
  return firstAndMore(lines, MAX_LISTED_FILES).map((line) => `  ${line}`);
}
