import { oneLine } from "../../base/text.ts";
import type { Awaitable } from "../../base/time.ts";
import { type Configuration, loadConfiguration } from "../../config/configuration.ts";
import { messageOf } from "../../core/errors.ts";
import { discoverPlugins } from "../../extensions/plugins/discover.ts";
import { discoverSkills } from "../../extensions/skills/discover.ts";
import {
  InstalledSkills,
  type InstallScope,
  projectRoot,
  type SkillRecord,
} from "../../extensions/skills/install/installed_skills.ts";
import { UsageError } from "../../views/arguments.ts";
import { logSafe } from "../../views/log_safe.ts";
import type { Streams } from "../../views/output.ts";
import {
  type CommandGroup,
  defineCommand,
  type Invocation,
  JSON_FLAG,
  TRUST_FLAG,
  warningPrinter,
} from "../command.ts";

const SCOPES: readonly InstallScope[] = ["global", "project"];
const SCOPE_FLAG = {
  scope: { value: "SCOPE", choices: SCOPES, help: "Your own skills, or the project's (the default inside a project)" },
} as const;

type ProcessContext = Omit<Invocation, "flags">;
type Installed = { store: InstalledSkills; record: SkillRecord };

const list = defineCommand({
  summary: "List the skills that a run here would find",
  flags: { installed: { help: "Only those that `skill install` manages" }, ...JSON_FLAG, ...TRUST_FLAG },
  async run({ flags, ...process }) {
    const configuration = await configure(process, flags["trust-project"]);
    const records = installed(configuration).map(({ record }) => record);
    const show = <T>(rows: T[], line: (row: T) => string) => {
      if (flags.json) process.stdout.json(rows);
      else process.stdout.line(logSafe(rows.map(line).join("\n")) || "No skills are installed.");
      return 0;
    };
    if (flags.installed) return show(records, (it) => `${it.name} (${it.install_scope}) from ${it.source_ref}`);
    const plugins = await discoverPlugins(configuration, process.pluginDirectories);
    const { skills, disabled } = await discoverSkills(configuration, plugins);
    const managed = new Set(records.map(({ name }) => name));
    return show(
      skills.map(({ name, description }) => ({ name, description, managed: managed.has(name) })),
      ({ name, description }) => `${name}${disabled.has(name) ? " (disabled)" : ""}  ${oneLine(description, 100)}`,
    );
  },
});

const install = defineCommand({
  summary: "Install a skill from GitHub, a git URL, an archive or a folder",
  details: [
    "SOURCE is one of:",
    "  owner/repo[:path][@ref]   on GitHub; GITHUB_TOKEN and GITHUB_API_URL apply",
    "  URL[#ref][:path]          a git repository; write #:path for a path without a ref",
    "  FILE[#:path]              a zip or tar archive, on disk or at an http(s) address",
    "  FOLDER",
  ].join("\n"),
  positionals: ["SOURCE"],
  flags: { ...SCOPE_FLAG, force: { help: "Replace a skill of the same name" } },
  async run({ flags, ...process }) {
    const configuration = await configure(process);
    const { installSkill } = await import("../../extensions/skills/install/install.ts");
    return await attempt(process, "install the skill", async () => {
      const store = new InstalledSkills(flags.scope ?? defaultScope(configuration), configuration);
      const record = await installSkill(process.positionals[0]!, store, configuration, { replace: !!flags.force });
      return `Installed ${record.name} in ${record.install_dir}`;
    });
  },
});

const remove = defineCommand({
  summary: "Delete an installed skill",
  positionals: ["NAME"],
  flags: SCOPE_FLAG,
  async run({ flags, ...process }) {
    const configuration = await configure(process);
    const name = process.positionals[0]!;
    return await attempt(process, `remove ${name}`, () => {
      const scope = flags.scope ?? defaultScope(configuration);
      const { store } = find(name, scope, configuration);
      if (store.scope !== scope) throw new Error(`It is in the ${store.scope} scope; add --scope ${store.scope}`);
      store.remove(name);
      return `Removed ${store.directory(name)}`;
    });
  },
});

const update = defineCommand({
  summary: "Install skills again if their source has changed",
  positionals: ["[NAME]"],
  flags: { all: { help: "Every installed skill" }, ...SCOPE_FLAG },
  async run({ flags, ...process }) {
    const [name] = process.positionals;
    if ((name === undefined) !== !!flags.all) throw new UsageError("Give either a skill's name or --all");
    const configuration = await configure(process);
    const { updateSkill } = await import("../../extensions/skills/install/install.ts");
    const refresh = async ({ record, store }: Installed) =>
      await updateSkill(record, store, configuration) ? `Updated ${record.name}` : `${record.name} is up to date`;
    if (name !== undefined) {
      const scope = flags.scope ?? defaultScope(configuration);
      return await attempt(process, `update ${name}`, () => refresh(find(name, scope, configuration)));
    }
    const all = installed(configuration)
      .filter(({ store, record }) => record.source_type !== "manual" && store.scope === (flags.scope ?? store.scope));
    if (all.length === 0) process.stdout.line("No skills are installed.");
    for (const skill of all) await attempt(process, `update ${skill.record.name}`, () => refresh(skill));
    // Scripts run this before other work, which one unreachable source should not stop.
    return 0;
  },
});

function configure(process: ProcessContext, trustProject?: boolean): Promise<Configuration> {
  const { processDirectory: workingDirectory, environment } = process;
  return loadConfiguration({ workingDirectory, environment, trustProject, warn: warningPrinter(process) });
}

/** Prints how the work went, and gives the exit code. */
async function attempt({ stdout, stderr }: Streams, what: string, work: () => Awaitable<string>): Promise<number> {
  try {
    stdout.line(logSafe(await work()));
    return 0;
  } catch (error) {
    stderr.line(logSafe(`Cannot ${what}: ${messageOf(error)}`));
    return 1;
  }
}

function defaultScope(configuration: Configuration): InstallScope {
  return projectRoot(configuration) ? "project" : "global";
}

function installed(configuration: Configuration): Installed[] {
  const stores = SCOPES.filter((scope) => scope === "project" || configuration.agentaoHome)
    .map((scope) => new InstalledSkills(scope, configuration));
  // In the home folder, both scopes are one.
  return stores.filter((store, index) => index === 0 || store.folder !== stores[0]!.folder)
    .flatMap((store) => store.records().map((record) => ({ store, record })));
}

/** The skill in the given scope, else in the other. */
function find(name: string, scope: InstallScope, configuration: Configuration): Installed {
  const named = installed(configuration).filter(({ record }) => record.name === name);
  const found = named.find(({ store }) => store.scope === scope) ?? named[0];
  if (!found) throw new Error("No such skill is installed; see `agentao skill list --installed`");
  return found;
}

export default { summary: "Manage skills", subcommands: { list, install, remove, update } } satisfies CommandGroup;
