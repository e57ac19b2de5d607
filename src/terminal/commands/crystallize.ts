import { join } from "node:path";
import { invalidInput } from "../../core/errors.ts";
import { writePrivateText } from "../../os/file_writes.ts";
import { statIfPresent } from "../../os/files.ts";
import type { TerminalApp } from "../app.ts";
import { checkSkillName, forgetDraft, formatSkillFile, readDraft, redraft, type SkillDraft } from "../skill_draft.ts";
import type { Action, SlashCommand } from "../slash_command.ts";
import { confirm } from "../view.ts";

const REFINEMENT = "Tighten it: a sharper description, steps in the order in which they work, nothing said twice.";

const suggest: Action = {
  summary: "Have the model draft a skill from this session",
  async run(app, _text, signal) {
    if (app.agent.history.length === 0) throw invalidInput("There is nothing to learn from yet. Do a task first");
    show(app, await redraft(app, undefined, signal));
  },
};

export const crystallize: SlashCommand = {
  name: "crystallize",
  ...suggest,
  actions: {
    suggest,
    feedback: { takes: "TEXT", summary: "Have the draft rewritten as you say", run: revise },
    revise: {
      summary: "The same, asking for your words",
      async run(app, _text, signal) {
        requireDraft(app);
        const feedback = await app.view.ask("What should change in the draft?", signal);
        if (feedback) await revise(app, feedback, signal);
      },
    },
    refine: { summary: "Have the draft tightened", run: (app, _text, signal) => revise(app, REFINEMENT, signal) },
    status: { summary: "Show the draft", run: (app) => show(app, requireDraft(app)) },
    clear: {
      summary: "Drop the draft",
      async run(app) {
        await forgetDraft(app);
        app.view.print("There is no draft now.", "note");
      },
    },
    create: { takes: "[NAME]", summary: "Save the draft as a skill of the project's or of yours", run: create },
  },
};

async function revise(app: TerminalApp, feedback: string, signal: AbortSignal): Promise<void> {
  const draft = requireDraft(app);
  show(app, await redraft(app, { ...draft, feedback: [...draft.feedback, feedback] }, signal));
}

async function create(app: TerminalApp, typedName: string, signal: AbortSignal): Promise<void> {
  const { agent, files, view } = app;
  const draft = requireDraft(app);
  const name = await checkSkillName(typedName || draft.name);
  const { agentaoHome } = agent.surroundings;
  const scope = await view.choose({
    title: `Where should the skill ${name} go?`,
    options: [
      { id: "project", label: "In this project" },
      ...agentaoHome ? [{ id: "user", label: "With your own, for every project" }] : [],
    ],
  }, signal);
  if (!scope) return;

  const file = `skills/${name}/SKILL.md`;
  const path = scope === "user" && agentaoHome ? join(agentaoHome, file) : files.path(file);
  if (statIfPresent(path) && !await confirm(view, `Replace ${path}?`, signal)) return;
  await agent.changeControlFiles(() => writePrivateText(path, agent.mask(formatSkillFile({ ...draft, name }))), [path]);
  await forgetDraft(app);
  await (await app.started(signal)).skills.reload();
  view.print(`Wrote ${path}. /skills activate ${name} uses it.`, "note");
}

function requireDraft(app: TerminalApp): SkillDraft {
  const draft = readDraft(app);
  if (!draft) throw invalidInput("There is no draft. /crystallize makes one");
  return draft;
}

/** Shows the draft's source, since rendered Markdown could hide text that later sessions will be given. */
function show({ view }: TerminalApp, draft: SkillDraft): void {
  view.print(formatSkillFile(draft).trimEnd());
  view.print("/crystallize feedback TEXT changes it, and /crystallize create saves it.", "note");
}
