// Finds how a project is prepared and tested, for the specs that `init` and `init ci` write.
import { join } from "node:path";
import { findToolchains, type Toolchain } from "../../base/toolchains.ts";
import { tryLstat } from "../../os/files.ts";
import { UsageError } from "../../views/arguments.ts";
import { denoCommands, nodeCommands } from "./javascript_commands.ts";
import { ProjectFolder, type TestCommands } from "./project_folder.ts";
import { pythonCommands } from "./python_commands.ts";

/** What the user said with `--setup` and `--verify`. */
export type GivenCommands = Partial<Pick<TestCommands, "setup" | "verify">>;

/** `protect` has a glob for each of the project's test folders. */
export type ProjectCommands = TestCommands & { protect: readonly string[] };

export const HOW_TO_NAME_COMMANDS = '--setup "COMMAND THAT INSTALLS" --verify "COMMAND THAT TESTS"';

const TEST_FOLDERS = ["test", "tests", "spec", "__tests__"];

/** What the user gave wins over what is detected. Undefined if neither names a test command. */
export function findProjectCommands(path: string, given: GivenCommands): ProjectCommands | undefined {
  if ([...given.setup ?? [], ...given.verify ?? []].some((command) => !command.trim())) {
    throw new UsageError("--setup and --verify each need a command");
  }
  const detected = given.setup && given.verify ? undefined : detectCommands(new ProjectFolder(path));
  const verify = given.verify ?? detected?.verify;
  return verify && {
    // The variables may name a virtual environment that only the detected `setup` creates.
    env: given.setup ? undefined : detected?.env,
    setup: given.setup ?? detected?.setup ?? [],
    verify,
    protect: TEST_FOLDERS.filter((name) => tryLstat(join(path, name))?.isDirectory).map((name) => `${name}/**`),
  };
}

/** The fields `env`, `setup` and `verify` of a spec. `verify` comes last, so that its other keys can follow. */
export function commandsAsYaml({ env = {}, setup, verify }: TestCommands): string {
  const variables = Object.entries(env).map(([name, value]) => `  ${name}: ${JSON.stringify(value)}`);
  return [
    ...variables.length > 0 ? ["env:", ...variables] : [],
    ...setup.length > 0 ? ["setup:", ...setup.map((command) => `  - ${JSON.stringify(command)}`)] : [],
    "verify:",
    `  commands: ${yamlList(verify)}`,
  ].join("\n");
}

export function yamlList(items: readonly string[]): string {
  return `[${items.map((item) => JSON.stringify(item)).join(", ")}]`;
}

/** The first toolchain that has a test command counts. */
function detectCommands(folder: ProjectFolder): TestCommands | undefined {
  for (const toolchain of findToolchains(folder.names)) {
    const commands = commandsOf(toolchain, folder);
    if (commands) return commands;
  }
}

function commandsOf(toolchain: Toolchain, folder: ProjectFolder): TestCommands | undefined {
  switch (toolchain) {
    case "npm":
    case "pnpm":
    case "yarn":
    case "bun":
      return nodeCommands(folder, toolchain);
    case "deno":
      return denoCommands(folder);
    case "uv":
    case "poetry":
    case "Python":
      return pythonCommands(folder, toolchain);
    case "cargo":
      return { setup: ["cargo fetch"], verify: ["cargo test --offline --workspace"] };
    case "go":
      return { setup: ["go mod download"], verify: ["go test ./..."] };
    // Maven and Gradle fetch parts of the test runner only when they run tests, so `setup` does that and ignores failures.
    case "mvn":
    case "./mvnw":
      return { setup: [`${toolchain} -B -q test --fail-never`], verify: [`${toolchain} -B -q --offline test`] };
    case "gradle":
    case "./gradlew":
      return {
        setup: [`${toolchain} --no-daemon --continue test || true`],
        verify: [`${toolchain} --no-daemon --offline test`],
      };
    case "make":
      return makeCommands(folder);
    case "bundle":
    case "composer":
    case "cmake":
      return undefined;
  }
}

function makeCommands(folder: ProjectFolder): TestCommands | undefined {
  const makefile = ["GNUmakefile", "makefile", "Makefile"].find((name) => folder.names.has(name))!;
  // A rule's targets stand before a colon that does not begin an assignment.
  const rules = folder.text(makefile).match(/^[^\s#:=][^#:=\n]*(?=:(?!:*=))/gm) ?? [];
  const targets = rules.flatMap((rule) => rule.trim().split(/\s+/));
  const target = ["test", "check", "tests"].find((name) => targets.includes(name));
  return target ? { setup: [], verify: [`make ${target}`] } : undefined;
}
