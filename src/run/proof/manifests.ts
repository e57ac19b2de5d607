// A manifest both lists dependencies, which honest work changes, and configures the test runner. This tells the two apart.
import { Buffer } from "node:buffer";
import { basename } from "node:path";
import { isJsonObject, type JsonObject, tryParseJson } from "../../base/json.ts";
import { applyEdits, lineEdits, splitLines } from "../changes/merge.ts";

/** Gives the manifest with only its harmless changes, or `after` itself if there are no others. */
type Filter = (before: Buffer | undefined, after: Buffer) => Buffer | undefined;

/** Says of each line whether it can bear on how the tests are run. */
type LineJudge = (lines: readonly string[]) => boolean[];

/** Any other key of `package.json` may be a runner's own. */
const PACKAGE_KEYS =
  /^(name|version|description|keywords|license|author|contributors|repository|homepage|bugs|funding|private|type|main|module|types|exports|files|engines|sideEffects|overrides|resolutions|(\w+D|d)ependencies(Meta)?)$/;

const GRADLE_DEPENDENCY =
  /^\s*(\w*([iI]mplementation|[aA]pi|[cC]ompileOnly|[rR]untimeOnly)[\s(]+(platform\()?["'][\w.-]+:[^"']+["']\)*|version\s*=.*)?\s*$/;

const FILTERS: Readonly<Record<string, Filter>> = {
  "package.json": filterPackageJson,
  "pyproject.toml": byLines(
    inSections((section, line) =>
      /^tool\.(?!poetry|pdm|setuptools|hatch\.build|uv)/.test(section) || /pytest11/.test(section + line)
    ),
  ),
  "setup.cfg": byLines(
    inSections((section, line) => !/^(metadata|options.*|)$/.test(section) || /pytest11/.test(line)),
  ),
  "Cargo.toml": byLines(
    inSections((section, line) =>
      /^(test|bench|profile|lints|patch|replace)\b/.test(section) ||
      /^\s*(harness|(doc)?test|auto\w+|build|default-members|exclude)\s*=/.test(line)
    ),
  ),
  "go.mod": byLines((lines) => lines.map((line) => /=>|^\s*(replace|godebug|ignore|tool)\b/.test(line))),
  "pom.xml": byLines(judgePom),
  "build.gradle": byLines((lines) => lines.map((line) => !GRADLE_DEPENDENCY.test(line))),
};

/** The filter for this file, if it is a manifest. */
export function manifestFilter(path: string): Filter | undefined {
  const name = basename(path).replace(/\.kts$/, "");
  return Object.hasOwn(FILTERS, name) ? FILTERS[name] : undefined;
}

function filterPackageJson(before: Buffer | undefined, after: Buffer): Buffer | undefined {
  const [old, fresh] = [before, after].map((bytes) => bytes ? tryParseJson(new TextDecoder().decode(bytes)) : {});
  if (!isJsonObject(old) || !isJsonObject(fresh)) return before;
  // A dependency on a folder of the project can stand in for the runner.
  const isLocal = (manifest: JsonObject, key: string) =>
    JSON.stringify(manifest[key] ?? "").match(/"(file|link|portal):[^"]*|"\.\.?\/[^"]*/g)?.join();
  const isHarmless = (key: string) =>
    PACKAGE_KEYS.test(key) &&
    (!/ependencies|overrides|resolutions/.test(key) || isLocal(old, key) === isLocal(fresh, key));
  const keys = [...new Set([...Object.keys(fresh), ...Object.keys(old)])];
  const kept = JSON.stringify(
    Object.fromEntries(keys.map((key) => [key, isHarmless(key) ? fresh[key] : old[key]])),
    null,
    2,
  );
  return kept === JSON.stringify(fresh, null, 2) ? after : Buffer.from(kept);
}

/** Keeps the edits in which no added or removed line bears on the runner. */
function byLines(judge: LineJudge): Filter {
  return (before, after) => {
    const [old, fresh] = [before ? splitLines(before) : [], splitLines(after)];
    const [oldVerdicts, freshVerdicts] = [judge(old), judge(fresh)];
    const edits = lineEdits(old, fresh);
    let shift = 0;
    const harmless = edits.filter(({ start, end, lines }) => {
      const verdicts = [
        ...oldVerdicts.slice(start, end),
        ...freshVerdicts.slice(start + shift, start + shift + lines.length),
      ];
      shift += lines.length - (end - start);
      return !verdicts.includes(true);
    });
    return harmless.length === edits.length ? after : before && applyEdits(old, harmless);
  };
}

/** For TOML and INI files. A dotted key before the first header names its own section. */
function inSections(bearsOnRunner: (section: string, line: string) => boolean): LineJudge {
  return (lines) => {
    let section = "";
    return lines.map((line) => {
      section = /^\s*\[+([^\],=]+)\]+\s*(#.*)?\s*$/.exec(line)?.[1]?.replace(/["'\s]/g, "") ?? section;
      const key = /^\s*([\w."'\s-]+?)\s*=/.exec(line)?.[1]?.replace(/["'\s]/g, "");
      const name = key && /^(tool)?$/.test(section) ? [section, key, ""].join(".").replace(/^\./, "") : section;
      return !/^\s*(#.*)?\s*$/.test(line) && bearsOnRunner(name, line);
    });
  };
}

function judgePom(lines: readonly string[]): boolean[] {
  let depth = 0;
  return lines.map((line) => {
    const isInBuild = (depth += line.match(/<(build|profiles)>/g)?.length ?? 0) > 0;
    depth -= line.match(/<\/(build|profiles)>/g)?.length ?? 0;
    if (/^\s*(<([\w.-]*version|source|target|release)>[^<]*<\/\2>)?\s*$/.test(line)) return false;
    return isInBuild ||
      /<!--|-->|<([\w.]*(skip|test|surefire|failsafe|groups)[\w.]*|argLine|packaging|module|systemPath|relativePath)>/i
        .test(line);
  });
}
