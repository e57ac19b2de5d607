import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import type { OperatorContext } from "../../core/places.ts";
import { byPrecedence, definitionLocations, survey } from "../folders.ts";
import type { Plugin } from "../plugins/plugin.ts";
import type { Skill } from "./skill.ts";
import { SKILL_CREATOR } from "./skill_creator.ts";

export function disabledSkillsFile(workingDirectory: string): string {
  return join(workingDirectory, ".agentao", "skills_config.json");
}

/** Every skill, sorted by name, and the names that the project has turned off. */
export async function discoverSkills(
  surroundings: OperatorContext,
  plugins: readonly Plugin[],
  mayExist = survey(surroundings),
): Promise<{ skills: Skill[]; disabled: Set<string> }> {
  const { home, agentaoHome, warn } = surroundings;
  const locations = definitionLocations(surroundings, {
    user: [agentaoHome && join(agentaoHome, "skills"), home && join(home, ".agents", "skills")],
    project: ["skills", ".agentao/skills", ".agents/skills"],
  }, mayExist);
  const found = locations.length > 0 ? (await import("./skill_file.ts")).readSkills(locations, warn) : [];
  const ofPlugins = plugins.flatMap(({ skills, commands }) => [...skills, ...commands]);
  const hasSwitches = !surroundings.isolated && mayExist(disabledSkillsFile(surroundings.workingDirectory));
  return {
    skills: byPrecedence([...found, ...ofPlugins, SKILL_CREATOR], "skill", warn),
    disabled: new Set(hasSwitches ? await disabledNames(surroundings) : []),
  };
}

async function disabledNames({ workingDirectory, warn }: OperatorContext): Promise<string[]> {
  try {
    const path = disabledSkillsFile(workingDirectory);
    return (await import("./disabled_skills.ts")).readDisabledSkills(path, workingDirectory);
  } catch (error) {
    warn(`No skill is disabled: ${messageOf(error)}`);
    return [];
  }
}
