import { join } from "node:path";
import { isJsonObject } from "../../base/json.ts";
import { invalidInput, messageOf } from "../../core/errors.ts";
import { parseToml } from "../../libs/config_formats.ts";
import { tryReadDir } from "../../os/files.ts";
import type { ProjectFolder, TestCommands } from "./project_folder.ts";

type Table = Readonly<Record<string, unknown>>;

/** The virtual environment lies in the run's temp folder, so that the user's own `.venv` stays as it is. */
const ENVIRONMENT = { VIRTUAL_ENV: "$TMPDIR/venv", PATH: "$VIRTUAL_ENV/bin:$PATH" };
const CREATE_ENVIRONMENT = 'python3 -m venv "$VIRTUAL_ENV"';

const NAMED_FOR_TESTS = /^test(s|ing)?$/i;
/** Only such a name can go into a command without quotes. */
const PLAIN_NAME = /^\w[\w.-]*$/;
const TEST_ENTRY = /^(test(s|ing)?(\.py)?|test_.*\.py|.*_test\.py|conftest\.py|pytest\.ini)$/i;

export function pythonCommands(folder: ProjectFolder, tool: "uv" | "poetry" | "Python"): TestCommands | undefined {
  const manifest = folder.parse("pyproject.toml", parseManifest) ?? {};
  const files = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", ...requirementFiles(folder)];
  const namesPytest = folder.names.has("pytest.ini") || files.some((name) => /\bpytest\b/.test(folder.text(name)));
  const usesDjangoRunner = folder.names.has("manage.py") && !namesPytest;
  if (!namesPytest && !usesDjangoRunner && !hasTests(folder)) return undefined;

  // pytest also runs the tests of a project that uses only `unittest`, so it is added where the project lacks it.
  const runner = usesDjangoRunner ? [] : ["pytest"];
  const verify = [usesDjangoRunner ? "python manage.py test" : "python -m pytest -q"];
  const extras = neededForTests(tableAt(manifest, "project", "optional-dependencies"));
  const groups = neededForTests(tableAt(manifest, "dependency-groups"));
  const addRunner = (install: string, lockFile: string) =>
    /^name = "pytest"/m.test(folder.text(lockFile)) ? [] : runner.map((name) => `${install} ${name}`);

  if (tool === "uv") {
    const sync = ["uv sync --frozen", ...flags("--extra", extras), ...flags("--group", groups)].join(" ");
    const env = { ...ENVIRONMENT, UV_PROJECT_ENVIRONMENT: "$VIRTUAL_ENV" };
    return { env, setup: [sync, ...addRunner("uv pip install", "uv.lock")], verify };
  }
  // Only Poetry reads the dependencies that are listed under its own tables.
  const poetryGroups = tableAt(manifest, "tool", "poetry", "group");
  if (tool === "poetry" || Object.keys(poetryGroups).length > 0) {
    const allExtras = [...extras, ...neededForTests(tableAt(manifest, "tool", "poetry", "extras"))];
    const allGroups = [...groups, ...neededForTests(poetryGroups)];
    const install = ["poetry install", ...flags("--extras", allExtras), ...flags("--with", allGroups)].join(" ");
    const setup = [CREATE_ENVIRONMENT, install, ...addRunner("python -m pip install", "poetry.lock")];
    return { env: ENVIRONMENT, setup, verify };
  }
  const wanted = [
    ...editableInstall(folder, manifest, extras),
    ...flags("-r", requirementFiles(folder)),
    ...flags("--group", groups),
    ...runner,
  ];
  const setup = [
    CREATE_ENVIRONMENT,
    ...groups.length > 0 ? ['python -m pip install -q "pip>=25.1"'] : [],
    `python -m pip install -q ${wanted.join(" ")}`,
  ];
  return { env: ENVIRONMENT, setup, verify };
}

/** Looks at the top, and in each package there or under `src`. */
function hasTests({ path, names }: ProjectFolder): boolean {
  const sources = tryReadDir(join(path, "src")).map(({ name }) => join("src", name));
  const below = [...names, ...sources].filter((name) => !name.startsWith("."))
    .flatMap((name) => tryReadDir(join(path, name))).map(({ name }) => name);
  return [...names, ...below].some((name) => TEST_ENTRY.test(name));
}

/** Of a table of extras or groups, those that are named for tests. Failing that, the first that has pytest. */
function neededForTests(lists: Table): string[] {
  const names = Object.keys(lists).filter((name) => PLAIN_NAME.test(name));
  const named = names.filter((name) => NAMED_FOR_TESTS.test(name));
  const hasPytest = (name: string) => /"pytest\b/.test(JSON.stringify(lists[name]));
  return named.some(hasPytest) ? named : [...named, ...names.filter(hasPytest).slice(0, 1)];
}

/** The project's own requirements, and those for its tests or else for development. */
function requirementFiles({ path, names }: ProjectFolder): string[] {
  const nested = ["requirements", "test", "tests"].flatMap((parent) =>
    tryReadDir(join(path, parent)).map(({ name }) => `${parent}/${name}`)
  );
  const lists = [...names, ...nested].filter((name) => /^[\w./-]+\.txt$/.test(name) && /requirements/i.test(name));
  const find = (word: RegExp) => lists.sort().find((name) => word.test(name.replaceAll("_", "-")));
  const own = lists.find((name) => name === "requirements.txt" || name === "requirements/base.txt");
  return [own, find(/\btest(s|ing)?\b/i) ?? find(/\bdev(elopment)?\b/i)].filter((name) => name !== undefined);
}

/** A `pyproject.toml` may hold only the settings of tools, and then there is nothing to install. */
function editableInstall(folder: ProjectFolder, manifest: Table, extras: readonly string[]): string[] {
  if (!folder.names.has("setup.py") && !manifest.project && !manifest["build-system"]) return [];
  const setuptools = folder.text("setup.py") + folder.text("setup.cfg");
  const declared = /extras_require[^]*?\b(test(?:s|ing)?)["']?\s*[:=]/.exec(setuptools)?.[1];
  const all = declared && extras.length === 0 ? [declared] : extras;
  return [all.length > 0 ? `-e ".[${all.join(",")}]"` : "-e ."];
}

function flags(flag: string, values: readonly string[]): string[] {
  return values.map((value) => `${flag} ${value}`);
}

function tableAt(root: Table, ...keys: string[]): Table {
  return keys.reduce<Table>((table, key) => isJsonObject(table[key]) ? table[key] : {}, root);
}

function parseManifest(text: string, source: string): Table {
  try {
    return parseToml(text);
  } catch (cause) {
    throw invalidInput(`${source}: ${messageOf(cause)}`, { cause });
  }
}
