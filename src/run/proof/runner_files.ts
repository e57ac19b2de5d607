// Finds the changes that configure a test runner or stand in for it. That is only a suspicion: the checks then run without them.
import { basename, dirname, join } from "node:path";
import { isJsonObject, tryParseJson } from "../../base/json.ts";
import { wordsOf } from "../../base/text.ts";
import { tryLstat, tryReadText } from "../../os/files.ts";
import type { Change } from "../envelope.ts";

/** Tools take their settings from hidden files and folders. Git's own have no say in a test run. */
const HIDDEN = /(^|\/)\.(?!git(ignore|attributes|keep|modules|hub|lab|ea)|env\.(example|sample)$|gitlab-ci)/;

/** What runners load by convention, in any folder. */
const LOADED_ANYWHERE = [
  /(^|\/)(conftest\.py|(site|user)customize(\.\w+$|\/)|(pytest|tox)\.(ini|toml)|noxfile\.py)|\.pth$|\.(dist|egg)-info\/entry_points\.txt$/,
  /(^|\/)(node_modules|__mocks__)\/|(^|\/)((jest|vitest|tests?)[._-]?setup|setup[._-]?tests?)[^/]*$/i,
  /(^|\/)(org\/(junit|testng|opentest4j|hamcrest|assertj)|junit\/framework|buildSrc)\/|META-INF\/services\/org\.(junit|testng)|(junit-platform\.properties|testng\.xml)$/,
  /(^|\/)((GNU)?makefile|CMakeLists\.txt|justfile)$|\.(mk|cmake)$/i,
];

/** What they load from the top of a project. Deeper down, such a name is as likely to be the project's own code. */
const LOADED_AT_TOP =
  /\.(config|conf|workspace)\.\w+$|^([tj]sconfig.*\.json|deno\.jsonc?|bunfig\.toml|go\.work|build\.rs|rust-toolchain.*|(gradle|mvn)w|gradle\.properties|.*\.gradle(\.kts)?|_?pytest\.py|unittest\.py)$/;

const CHECK_WORDS = "(run[_-]?)?(all[_-]?)?((tests?|checks?|verify|lint|ci|unit|e2e|integration|suite)[_-]?)+(all)?";
/** A script that is named for nothing but running checks, which a `Makefile` or another script may call. */
const CHECK_SCRIPT = new RegExp(
  String.raw`(^|/)(scripts?|ci|tools|hack)/${CHECK_WORDS}(\.\w+)?$|(^|/)${CHECK_WORDS}\.(ba)?sh$`,
  "i",
);

const PROJECT_MARKS = [
  "package.json",
  "pyproject.toml",
  "go.mod",
  "Cargo.toml",
  "pom.xml",
  "build.gradle",
  "build.gradle.kts",
];

const INTERPRETER = /^((ba|z|da)?sh|python[\d.]*|node|ruby|perl|source|\.)$/;

export type RunnerContext = {
  root: string;
  /** The operator's checks. */
  commands: readonly string[];
  /** The top-level modules that Python's test runners import. */
  pythonModules: ReadonlySet<string>;
};

export function runnerFileTest({ root, commands, pythonModules }: RunnerContext): (change: Change) => boolean {
  const lines = withPackageScripts(root, commands).flatMap((line) => line.split(/&&|[;|\n()]/)).map(wordsOf)
    .map((words) => words.filter((word) => !/^(-|\w+=)/.test(word)).map((word) => word.replace(/^\.\//, "")));
  const programs = new Set(lines.map(([program]) => program));
  const scripts = new Set(
    lines.flatMap(([program = "", script = ""]) =>
      INTERPRETER.test(basename(program)) && /test|check|verify|lint|ci\b/i.test(script) ? script : []
    ),
  );
  // Make does nothing for a target when a file of that name exists.
  const targets = new Set(lines.flatMap(([program, ...rest]) => program === "make" ? rest : []));

  return ({ path, kind }) => {
    const isAtTop = dirname(path) === "." || PROJECT_MARKS.some((name) => tryLstat(join(root, dirname(path), name)));
    const standsIn = programs.has(basename(path)) || targets.has(path) || pythonModules.has(pythonModuleOf(path) ?? "");
    return HIDDEN.test(path) || LOADED_ANYWHERE.some((pattern) => pattern.test(path)) ||
      (isAtTop && LOADED_AT_TOP.test(basename(path))) ||
      (kind === "added" ? standsIn : programs.has(path) || scripts.has(path) || CHECK_SCRIPT.test(path)) ||
      (path.endsWith("_test.go") && /^func (TestMain|init)\(/m.test(tryReadText(join(root, path)) ?? ""));
  };
}

/** The module that a file at the top of the workspace would shadow, since `python -m` looks there first. */
export function pythonModuleOf(path: string): string | undefined {
  return /^(\w+)(\/__(init|main)__)?\.(py|pyc|[\w.-]*so)$/.exec(path)?.[1];
}

/** The commands, and the scripts of `package.json` that they name, however indirectly. */
function withPackageScripts(root: string, commands: readonly string[]): string[] {
  const manifest = tryParseJson(tryReadText(join(root, "package.json")) ?? "");
  const scripts = Object.entries(isJsonObject(manifest) && isJsonObject(manifest.scripts) ? manifest.scripts : {});
  const lines = new Set(commands);
  for (const line of lines) {
    const words = /\b(npm|pnpm|yarn|bun|run-[sp])\b/.test(line) ? wordsOf(line) : [];
    for (const [name, script] of scripts) {
      if (words.includes(name.replace(/^(pre|post)/, ""))) lines.add(String(script));
    }
  }
  return [...lines];
}
