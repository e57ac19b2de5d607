import { basename, join } from "node:path";
import { firstAndMore, oneLine } from "../../base/text.ts";
import type { Message } from "../../core/messages.ts";
import { tryLstat, tryReadDir, unlessFailing } from "../../os/files.ts";
import { listTree, type TreeEntry } from "../../os/list_tree.ts";
import type { Skill } from "./skill.ts";

const MAX_DESCRIPTION_CHARS = 1024;
/** The descriptions are part of every request, so many skills get less room each. */
const MAX_CATALOGUE_CHARS = 32_000;
const MAX_RESOURCES_LISTED = 50;
const RESOURCE_FOLDERS = ["scripts", "references", "assets"];
const UNLISTED_NAME = /^(\.|__pycache__$|node_modules$)/;

/** The list of skills for the system message. At four characters a token, it takes at most 5% of the context window. */
export function catalogue(skills: readonly Skill[], contextTokens: number): string | undefined {
  const described = skills.filter(({ description }) => description);
  const room = Math.min(MAX_CATALOGUE_CHARS, contextTokens / 5);
  const share = Math.min(MAX_DESCRIPTION_CHARS, Math.ceil(room / described.length));
  const lines = described.map(({ name, description, whenToUse }) =>
    `- ${name}: ${oneLine(whenToUse ? `${description} When to use: ${whenToUse}` : description, share)}`
  );
  if (lines.length === 0) return undefined;
  return `# Skills\nWhen one fits the task, call activate_skill first to get its instructions.\n${lines.join("\n")}`;
}

/** The result of `activate_skill`. */
export function activationSummary(skill: Skill): string {
  return [
    `Activated the skill "${skill.name}" (${skill.title}). Its instructions are in the <skill> block.`,
    oneLine(skill.description, 200),
    ...describeFiles(skill),
  ].filter(Boolean).join("\n");
}

/** The block in which the model gets an active skill. */
export function instructions(skill: Skill): string {
  const body = skill.body.replace(/\$\{(CLAUDE|AGENTAO)_SKILL_DIR\}/g, (text) => skill.directory ?? text);
  return [openingTag(skill.name), ...describeFiles(skill), "", body, "</skill>"].join("\n");
}

export function deactivationNote(name: string): string {
  return `The skill ${JSON.stringify(name)} is no longer active. Stop following its instructions.`;
}

/** The skills whose instructions are in the conversation, with no later note that deactivates them. */
export function findActiveSkills(history: readonly Message[], skills: readonly Skill[]): Skill[] {
  const notes = history.filter(({ role, content }) => role === "user" && content.includes("skill"));
  const lastWith = (text: string) => notes.findLastIndex(({ content }) => content.includes(text));
  return skills.filter(({ name }) => lastWith(openingTag(name)) > lastWith(deactivationNote(name)));
}

function openingTag(name: string): string {
  return `<skill name=${JSON.stringify(name)}>`;
}

function describeFiles({ path, directory }: Skill): string[] {
  if (directory === undefined) return [];
  const lines = [
    `Skill file: ${path}`,
    `Skill directory: ${directory}`,
    "Relative paths in the instructions start at the skill directory, not at the working directory.",
  ];
  for (const folder of RESOURCE_FOLDERS) {
    const files = listResourceFiles(join(directory, folder)).sort();
    if (files.length === 0) continue;
    lines.push(`${folder}/:`, ...firstAndMore(files, MAX_RESOURCES_LISTED).map((line) => `- ${line}`));
  }
  return lines;
}

/** Linked folders are not entered: they could list what lies outside the skill, or never end. */
function listResourceFiles(folder: string): string[] {
  if (!tryLstat(folder)?.isDirectory) return [];
  const isListed = ({ path, info }: TreeEntry) =>
    !UNLISTED_NAME.test(basename(path)) && (!info.isDirectory || tryReadDir(path).length > 0);
  // A folder that cannot be listed is of no use to the model either.
  const entries = unlessFailing(() => [...listTree(folder, isListed)]) ?? [];
  return entries.filter(({ info }) => !info.isDirectory).map(({ path }) => path);
}
