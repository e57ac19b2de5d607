import { basename, join } from "node:path";
import { booleanIn } from "../../config/documents/validation.ts";
import { checkedName, type DefinitionFile, parseDefinition, readConfined, readEach } from "../definition_file.ts";
import { type Location, namesIn } from "../folders.ts";
import type { Skill } from "./skill.ts";

type Warn = (message: string) => void;

/** The folder's SKILL.md, in whatever letter case it was saved. */
export function skillFileIn(folder: string, warn: Warn): string | undefined {
  const name = namesIn(folder, warn).find((name) => name.toLowerCase() === "skill.md");
  return name && join(folder, name);
}

/** The skills among these folders. */
export function readSkills(locations: readonly Location[], warn: Warn): Skill[] {
  return readEach(locations, warn, ({ path: directory, source, boundary }) => {
    // The usual name is read without a lookup first, since there may be hundreds of skills.
    let path: string | undefined = join(directory, "SKILL.md");
    let text = readConfined(path, boundary);
    if (text === undefined && (path = skillFileIn(directory, warn))) text = readConfined(path, boundary);
    if (path === undefined || text === undefined) return undefined;
    const file = parseDefinition(text, path, warn);
    return { ...skillOf(file, file.text("name") ?? basename(directory)), source, path, directory };
  });
}

export function skillOf(file: DefinitionFile, name: string): Omit<Skill, "source"> {
  return {
    name: checkedName(name),
    title: /^# +(\S.*)/m.exec(file.body)?.[1]?.trim() ?? name,
    description: file.text("description") ?? "",
    whenToUse: file.text("when-to-use"),
    manualOnly: booleanIn(file.text("disable-model-invocation") ?? "") === true,
    body: file.body,
  };
}
