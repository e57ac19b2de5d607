import { join } from "node:path";
import { invalidInput } from "../../core/errors.ts";
import { writePrivateText } from "../../os/file_writes.ts";
import { statIfPresent } from "../../os/files.ts";
import { forgetDraft, readDraft, redraft, type SkillDraft, skillFileOf, skillNameOf } from "../skill_draft.ts";
import type { Action, SlashCommand } from "../slash_command.ts";
import { confirm } from "../view.ts";
import type { Workbench } from "../workbench.ts";

const REFINEMENT = "Tighten it: a sharper description, steps in the order in which they work, nothing said twice.";

const suggest: Action = {
  summary: "Have the model draft a skill from this session",
  async run(bench, _text, signal) {
    if (bench.agent.history.length === 0) throw invalidInput("There is nothing to learn from yet. Do a task first");
    show(bench, await redraft(bench, undefined, signal));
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
      async run(bench, _text, signal) {
        draftOf(bench);
        const feedback = await bench.view.ask("What should change in the draft?", signal);
        if (feedback) await revise(bench, feedback, signal);
      },
    },
    refine: { summary: "Have the draft tightened", run: (bench, _text, signal) => revise(bench, REFINEMENT, signal) },
    status: { summary: "Show the draft", run: (bench) => show(bench, draftOf(bench)) },
    clear: {
      summary: "Drop the draft",
      async run(bench) {
        await forgetDraft(bench);
        bench.view.print("There is no draft now.", "note");
      },
    },
    create: { takes: "[NAME]", summary: "Save the draft as a skill of the project's or of yours", run: create },
  },
};

async function revise(bench: Workbench, feedback: string, signal: AbortSignal): Promise<void> {
  const draft = draftOf(bench);
  show(bench, await redraft(bench, { ...draft, feedback: [...draft.feedback, feedback] }, signal));
}

async function create(bench: Workbench, typedName: string, signal: AbortSignal): Promise<void> {
  const { agent, files, view } = bench;
  const draft = draftOf(bench);
  const name = await skillNameOf(typedName || draft.name);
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
  await agent.changeControlFiles(() => writePrivateText(path, agent.mask(skillFileOf({ ...draft, name }))), [path]);
  await forgetDraft(bench);
  await (await bench.started(signal)).skills.reload();
  view.print(`Wrote ${path}. /skills activate ${name} uses it.`, "note");
}

function draftOf(bench: Workbench): SkillDraft {
  const draft = readDraft(bench);
  if (!draft) throw invalidInput("There is no draft. /crystallize makes one");
  return draft;
}

/** As source, since rendering could hide a part of what every later session will be told. */
function show({ view }: Workbench, draft: SkillDraft): void {
  view.print(skillFileOf(draft).trimEnd());
  view.print("/crystallize feedback TEXT changes it, and /crystallize create saves it.", "note");
}
