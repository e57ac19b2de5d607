import { join } from "node:path";
import { readJsonFile, updateJsonFile } from "../../config/documents/documents.ts";
import { messageOf } from "../../core/errors.ts";
import { type OperatorContext, OWN_FOLDER_NAME } from "../../core/places.ts";
import * as z from "../../libs/zod.ts";
import { lstatIfPresent } from "../../os/files.ts";
import { checkedProjectPath, projectPath } from "../../os/project_folder.ts";
import { checkConfined } from "../definition_file.ts";
import { definitionLocations, projectFolders, resolveByPrecedence } from "../folders.ts";
import type { Plugin } from "../plugins/plugin.ts";
import { type Skill, SKILL_CREATOR } from "./skill.ts";

const DISABLED_SKILLS_FILE = "skills_config.json";

/** Where we and other agents keep a project's skills, in order of precedence. */
const SKILL_FOLDERS = [OWN_FOLDER_NAME, ".agents", ".claude", ".codex", ".github"];

export function disabledSkillsFile(workingDirectory: string): string {
  return projectPath(workingDirectory, DISABLED_SKILLS_FILE);
}

/** Every skill, sorted by name, and the names that the project has turned off. */
export async function discoverSkills(
  context: OperatorContext,
  plugins: readonly Plugin[],
): Promise<{ skills: Skill[]; disabled: Set<string> }> {
  const { workingDirectory, home, agentaoHome, warn } = context;
  const folders = projectFolders(context);
  const locations = definitionLocations(context, {
    user: [agentaoHome && join(agentaoHome, "skills"), home && join(home, ".agents", "skills")],
    project: [
      join(workingDirectory, "skills"),
      ...folders.flatMap((folder) => SKILL_FOLDERS.map((name) => join(folder, name, "skills"))),
    ],
    boundary: folders.at(-1),
  });
  const found = locations.length > 0 ? (await import("./skill_file.ts")).readSkills(locations, warn) : [];
  const fromPlugins = plugins.flatMap(({ skills, commands }) => [...skills, ...commands]);
  return {
    skills: resolveByPrecedence([...found, ...fromPlugins, SKILL_CREATOR], "skill", warn),
    disabled: new Set(readDisabledSkills(context)),
  };
}

function readDisabledSkills({ workingDirectory, isolated, warn }: OperatorContext): string[] {
  const path = disabledSkillsFile(workingDirectory);
  try {
    if (isolated || !lstatIfPresent(path)) return [];
    checkConfined(path, workingDirectory);
    return readJsonFile(path, z.object({ disabled_skills: z.optional(z.array(z.string())) }))?.disabled_skills ?? [];
  } catch (error) {
    warn(`No skill is disabled: ${messageOf(error)}`);
    return [];
  }
}

export function writeDisabledSkills(workingDirectory: string, names: Iterable<string>): void {
  const path = checkedProjectPath(workingDirectory, DISABLED_SKILLS_FILE);
  updateJsonFile(path, (current) => ({ ...current, disabled_skills: [...names].sort() }));
}
