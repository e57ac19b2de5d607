import { basename, join } from "node:path";
import type { Warn } from "../../base/warnings.ts";
import { parseBoolean } from "../../config/documents/validation.ts";
import { checkedName, type DefinitionFile, parseDefinition, readConfined, readEach } from "../definition_file.ts";
import { type DefinitionLocation, listNames } from "../folders.ts";
import type { Skill } from "./skill.ts";

/** The folder's SKILL.md, in whatever letter case it was saved. */
export function findSkillFile(folder: string, warn: Warn): string | undefined {
  const name = listNames(folder, warn).find((name) => name.toLowerCase() === "skill.md");
  return name && join(folder, name);
}

/** Reads the skill in each of these folders. A folder without a SKILL.md is passed over. */
export function readSkills(locations: readonly DefinitionLocation[], warn: Warn): Skill[] {
  return readEach(locations, warn, ({ path: directory, source, boundary }) => {
    // Trying the usual name first saves listing each folder, and there may be hundreds of skills.
    let path: string | undefined = join(directory, "SKILL.md");
    let text = readConfined(path, boundary);
    if (text === undefined && (path = findSkillFile(directory, warn))) text = readConfined(path, boundary);
    if (path === undefined || text === undefined) return undefined;
    const file = parseDefinition(text, path, warn);
    return { ...skillFromDefinition(file, file.text("name") ?? basename(directory)), source, path, directory };
  });
}

export function skillFromDefinition(file: DefinitionFile, name: string): Omit<Skill, "source"> {
  return {
    name: checkedName(name),
    title: /^# +(\S.*)/m.exec(file.body)?.[1]?.trim() ?? name,
    description: file.text("description") ?? "",
    whenToUse: file.text("when-to-use"),
    manualOnly: parseBoolean(file.text("disable-model-invocation") ?? "") === true,
    body: file.body,
  };
}
