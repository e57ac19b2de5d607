import { dirname } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { readJsonFile, updateJsonFile } from "../../config/documents/documents.ts";
import { invalidInput } from "../../core/errors.ts";
import * as z from "../../libs/zod.ts";
import { statIfPresent } from "../../os/files.ts";
import { checkConfined } from "../definition_file.ts";

export function readDisabledSkills(path: string, workingDirectory: string): string[] {
  checkConfined(path, workingDirectory);
  return readJsonFile(path, z.object({ disabled_skills: z.optional(z.array(z.string())) }))?.disabled_skills ?? [];
}

export function writeDisabledSkills(path: string, workingDirectory: string, names: Iterable<string>): void {
  const folder = dirname(path);
  if (statIfPresent(folder) && !isWithin(Deno.realPathSync(folder), workingDirectory)) {
    throw invalidInput(`${folder} is a link that leads out of ${workingDirectory}`);
  }
  checkConfined(path, workingDirectory);
  updateJsonFile(path, (current) => ({ ...current, disabled_skills: [...names].sort() }));
}
