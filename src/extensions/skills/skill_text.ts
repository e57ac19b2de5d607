import { join } from "node:path";
import { oneLine } from "../../base/text.ts";
import type { Message } from "../../core/messages.ts";
import type { Skill } from "./skill.ts";

const MAX_DESCRIPTION_CHARS = 1024;
/** The descriptions are part of every request, so many skills get less room each. */
const MAX_CATALOGUE_CHARS = 32_000;
const MAX_RESOURCES_LISTED = 50;
const RESOURCE_FOLDERS = ["scripts", "references", "assets"];

/** What the model chooses from. Its descriptions take at most about a twentieth of the window. */
export function catalogue(skills: readonly Skill[], contextTokens: number): string | undefined {
  const described = skills.filter(({ description }) => description);
  const room = Math.min(MAX_CATALOGUE_CHARS, contextTokens / 5);
  const share = Math.min(MAX_DESCRIPTION_CHARS, Math.ceil(room / described.length));
  const lines = described.map(({ name, description, whenToUse }) =>
    `- ${name}: ${oneLine(whenToUse ? `${description} When to use: ${whenToUse}` : description, share)}`
  );
  if (lines.length === 0) return undefined;
  return ["# Skills", "When one fits the task, call activate_skill first to get its instructions.", ...lines].join(
    "\n",
  );
}

/** The result of `activate_skill`. */
export function activationSummary(skill: Skill): string {
  return [
    `Activated the skill "${skill.name}" (${skill.title}). Its instructions are in the <skill> block.`,
    oneLine(skill.description, 200),
    ...whereabouts(skill),
  ].filter(Boolean).join("\n");
}

/** An active skill as the model gets it. */
export function instructions(skill: Skill): string {
  const body = skill.body.replace(/\$\{(CLAUDE|AGENTAO)_SKILL_DIR\}/g, (text) => skill.directory ?? text);
  return [openingTag(skill.name), ...whereabouts(skill), "", body, "</skill>"].join("\n");
}

export function deactivationNote(name: string): string {
  return `The skill ${JSON.stringify(name)} is no longer active. Stop following its instructions.`;
}

/** Those of the skills whose instructions are in the conversation and were not taken back. */
export function skillsInForce(history: readonly Message[], skills: readonly Skill[]): Skill[] {
  const notes = history.filter(({ role, content }) => role === "user" && content.includes("skill"));
  const lastWith = (text: string) => notes.findLastIndex(({ content }) => content.includes(text));
  return skills.filter(({ name }) => lastWith(openingTag(name)) > lastWith(deactivationNote(name)));
}

function openingTag(name: string): string {
  return `<skill name=${JSON.stringify(name)}>`;
}

function whereabouts({ path, directory }: Skill): string[] {
  if (directory === undefined) return [];
  const lines = [
    `Skill file: ${path}`,
    `Skill directory: ${directory}`,
    "Relative paths in the instructions start at the skill directory, not at the working directory.",
  ];
  for (const folder of RESOURCE_FOLDERS) {
    const files = filesBelow(join(directory, folder)).sort();
    if (files.length === 0) continue;
    lines.push(`${folder}/:`, ...files.slice(0, MAX_RESOURCES_LISTED).map((file) => `- ${file}`));
    if (files.length > MAX_RESOURCES_LISTED) lines.push(`- and ${files.length - MAX_RESOURCES_LISTED} more`);
  }
  return lines;
}

/** Linked folders are not entered: they could list what lies outside the skill, or never end. */
function filesBelow(folder: string): string[] {
  try {
    if (!Deno.lstatSync(folder).isDirectory) return [];
    return [...Deno.readDirSync(folder)]
      .filter(({ name }) => !name.startsWith(".") && name !== "__pycache__" && name !== "node_modules")
      .flatMap(({ name, isDirectory }) => isDirectory ? filesBelow(join(folder, name)) : join(folder, name));
  } catch {
    // Most skills have none of these folders, and one that cannot be listed is of no use to the model either.
    return [];
  }
}
