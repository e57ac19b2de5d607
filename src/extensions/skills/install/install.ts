import type { OperatorContext } from "../../../core/places.ts";
import { fetchSource } from "./fetch_source.ts";
import type { InstalledSkills, SkillRecord } from "./installed_skills.ts";
import { extractPackage } from "./skill_package.ts";
import { gitHubSource, parseSource } from "./source.ts";

export async function installSkill(
  sourceText: string,
  store: InstalledSkills,
  context: OperatorContext,
  options: { replace: boolean },
): Promise<SkillRecord> {
  const source = parseSource(sourceText, context);
  const fetched = await fetchSource(source, context);
  if (!fetched) throw new Error("The server sent no archive");
  const { tree, ...stamps } = fetched;
  const origin = { source_type: source.type, source_ref: source.text, ...stamps };
  return store.put(extractPackage(tree, source.path, context.warn), origin, options);
}

/** Installs a skill again if its source has changed, and says whether it had. */
export async function updateSkill(
  record: SkillRecord,
  store: InstalledSkills,
  context: OperatorContext,
): Promise<boolean> {
  const { name, source_type, source_ref, revision, etag } = record;
  if (source_type === "manual") throw new Error("It was not installed from a source");
  const source = source_type === "github" ? gitHubSource(source_ref) : parseSource(source_ref, context);
  const fetched = await fetchSource(source, context, etag);
  if (!fetched || fetched.revision === revision) return false;
  const { tree, ...stamps } = fetched;
  const skill = extractPackage(tree, source.path, context.warn);
  if (skill.name !== name) throw new Error(`Its source now calls it "${skill.name}"; remove it and install that`);
  store.put(skill, { source_type, source_ref, ...stamps }, { replace: true });
  return true;
}
