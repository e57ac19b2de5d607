import { dirname, join } from "node:path";
import { readJsonFile, updateJsonFile } from "../../../config/documents/documents.ts";
import { invalidInput } from "../../../core/errors.ts";
import { OWN_FOLDER_NAME, type Places } from "../../../core/places.ts";
import * as z from "../../../libs/zod.ts";
import { removeTree } from "../../../os/file_writes.ts";
import { lstatIfPresent, statIfPresent } from "../../../os/files.ts";
import { projectPath } from "../../../os/project_folder.ts";
import { isSkillName, type SkillPackage } from "./skill_package.ts";

export type InstallScope = "global" | "project";

const text = z._default(z.pipe(z.nullable(z.string()), z.transform((value) => value ?? "")), "");

/** The Python Agentao reads the same file, and treats it as empty if a record has any field but these. */
const recordSchema = z.object({
  name: text,
  source_type: text,
  source_ref: text,
  installed_at: text,
  install_scope: text,
  install_dir: text,
  version: text,
  revision: text,
  etag: text,
});

export type SkillRecord = z.infer<typeof recordSchema>;

/** The installed skills of one scope. A checkout can supply the registry file, so paths in it are never used. */
export class InstalledSkills {
  readonly scope: InstallScope;
  readonly folder: string;
  readonly #registry: string;

  constructor(scope: InstallScope, places: Places) {
    const folder = scope === "global"
      ? places.agentaoHome
      : projectPath(projectRoot(places) ?? places.workingDirectory);
    if (!folder) throw invalidInput("There is no home folder; set HOME or AGENTAO_HOME, or use --scope project");
    this.scope = scope;
    this.folder = folder;
    this.#registry = join(folder, "skills_registry.json");
  }

  records(): SkillRecord[] {
    this.#refuseLinks(this.folder, this.#registry);
    const { skills = {} } =
      readJsonFile(this.#registry, z.object({ skills: z.optional(z.record(z.string(), recordSchema)) })) ?? {};
    return Object.entries(skills).map(([name, record]) => ({ ...record, name }));
  }

  directory(name: string): string {
    if (!isSkillName(name)) throw invalidInput(`${this.#registry}: ${JSON.stringify(name)} is not the name of a skill`);
    return join(this.folder, "skills", name);
  }

  /** Installs the package atomically: after a failure, the earlier version is still there. */
  put(
    { name, version, files }: SkillPackage,
    origin: Pick<SkillRecord, "source_type" | "source_ref" | "revision" | "etag">,
    options: { replace: boolean },
  ): SkillRecord {
    const directory = this.directory(name);
    using _lock = this.#lock();
    const others = this.records().filter((record) => record.name !== name);
    const exists = lstatIfPresent(directory);
    if (exists && !options.replace) throw invalidInput(`${directory} exists; use --force to replace it`);
    const installed_at = new Date().toISOString();
    const record = { name, ...origin, installed_at, install_scope: this.scope, install_dir: directory, version };

    const staging = Deno.makeTempDirSync({ dir: dirname(directory), prefix: ".installing-" });
    const [fresh, old] = [join(staging, "new"), join(staging, "old")];
    try {
      for (const [path, { bytes, executable }] of files) {
        Deno.mkdirSync(dirname(join(fresh, path)), { recursive: true });
        Deno.writeFileSync(join(fresh, path), bytes, { createNew: true, mode: executable ? 0o755 : 0o644 });
      }
      if (exists) Deno.renameSync(directory, old);
      Deno.renameSync(fresh, directory);
    } finally {
      if (exists && !lstatIfPresent(directory)) Deno.renameSync(old, directory);
      removeTree(staging);
    }
    this.#save([...others, record]);
    return record;
  }

  remove(name: string): void {
    const directory = this.directory(name);
    using _lock = this.#lock();
    removeTree(directory);
    this.#save(this.records().filter((record) => record.name !== name));
  }

  #save(records: readonly SkillRecord[]): void {
    const skills = Object.fromEntries(records.map((record) => [record.name, record]));
    updateJsonFile(this.#registry, (current) => ({ ...current, skills }));
  }

  #lock(): Disposable {
    const [skills, lock] = [join(this.folder, "skills"), join(this.folder, "skills_registry.lock")];
    this.#refuseLinks(this.folder, skills, lock);
    Deno.mkdirSync(skills, { recursive: true });
    const file = Deno.openSync(lock, { create: true, write: true });
    file.lockSync(true);
    return file;
  }

  /** The user's own folders may be symlinks. A checkout's may not, since they could aim our writes anywhere. */
  #refuseLinks(...paths: string[]): void {
    const link = this.scope === "project" && paths.find((path) => lstatIfPresent(path)?.isSymlink);
    if (link) throw invalidInput(`${link} is a link, and a project's skills are only managed in place`);
  }
}

/** The nearest folder, from the working directory up, that looks like the root of a project. */
export function projectRoot({ workingDirectory, home }: Places): string | undefined {
  const realHome = home && statIfPresent(home) && Deno.realPathSync(home);
  for (let folder = workingDirectory;; folder = dirname(folder)) {
    const marks = ["pyproject.toml", "package.json", ...folder === realHome ? [] : [".git", OWN_FOLDER_NAME]];
    if (marks.some((mark) => statIfPresent(join(folder, mark)))) return folder;
    if (folder === dirname(folder)) return undefined;
  }
}
