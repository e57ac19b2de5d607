import type { OperatorContext } from "../../../core/places.ts";
import { fetchSource } from "./fetch_source.ts";
import type { InstalledSkills, SkillRecord } from "./installed_skills.ts";
import { packageIn } from "./skill_package.ts";
import { gitHubSource, parseSource } from "./source.ts";

export async function installSkill(
  sourceText: string,
  store: InstalledSkills,
  surroundings: OperatorContext,
  options: { replace: boolean },
): Promise<SkillRecord> {
  const source = parseSource(sourceText, surroundings);
  const fetched = await fetchSource(source, surroundings);
  if (!fetched) throw new Error("The server sent no archive");
  const { tree, ...stamps } = fetched;
  const origin = { source_type: source.type, source_ref: source.text, ...stamps };
  return store.put(packageIn(tree, source.path, surroundings.warn), origin, options);
}

/** Installs a skill again if its source has changed, and says whether it had. */
export async function updateSkill(
  record: SkillRecord,
  store: InstalledSkills,
  surroundings: OperatorContext,
): Promise<boolean> {
  const { name, source_type, source_ref, revision, etag } = record;
  if (source_type === "manual") throw new Error("It was not installed from a source");
  const source = source_type === "github" ? gitHubSource(source_ref) : parseSource(source_ref, surroundings);
  const fetched = await fetchSource(source, surroundings, etag);
  if (!fetched || fetched.revision === revision) return false;
  const { tree, ...stamps } = fetched;
  const found = packageIn(tree, source.path, surroundings.warn);
  if (found.name !== name) throw new Error(`Its source now calls it "${found.name}"; remove it and install that`);
  store.put(found, { source_type, source_ref, ...stamps }, { replace: true });
  return true;
}
