import { dirname, join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { isWithin } from "../../base/paths.ts";
import { findToolchains } from "../../base/toolchains.ts";
import { tryLstat } from "../../os/files.ts";
import { findCheckout } from "../../os/git/checkout.ts";
import { findProgram } from "../../os/process/process.ts";
import {
  commandsAsYaml,
  findProjectCommands,
  type GivenCommands,
  HOW_TO_NAME_COMMANDS,
  type ProjectCommands,
  yamlList,
} from "./project_commands.ts";
import { ProjectFolder } from "./project_folder.ts";

const STARTER_SPEC = "agentao.yaml";

export const RUN_STARTER_SPEC = `agentao run ${STARTER_SPEC} --prompt "What to change"`;

/** `exists` says whether the folder now has a spec, new or old. */
export type StarterSpec = { exists: boolean; report: string };

/** Writes a spec for the project in `folder`, unless one is there or the project has no test command. */
export function writeStarterSpec(folder: string, given: GivenCommands, environment: Environment): StarterSpec {
  const path = join(folder, STARTER_SPEC);
  if (tryLstat(path)) {
    return { exists: true, report: `${STARTER_SPEC} exists, and was left as it is. Delete it to get a new one.` };
  }
  const commands = findProjectCommands(folder, given);
  if (!commands) return { exists: false, report: explainMissingCommand(folder) };
  Deno.writeTextFileSync(path, specText(commands), { createNew: true });
  const report = [
    `Wrote ${STARTER_SPEC}, with these commands:`,
    ...commands.setup.map((command) => `  setup   ${command}`),
    ...commands.verify.map((command) => `  verify  ${command}`),
    ...missingProgram(commands, environment),
  ];
  return { exists: true, report: report.join("\n") };
}

function specText(commands: ProjectCommands): string {
  const { protect } = commands;
  const protection = protect.length > 0
    ? `\n  # To forbid changes to the tests:\n  # protect: ${yamlList(protect)}`
    : "";
  return `# Run this task with: agentao run ${STARTER_SPEC}
# Give it another with: ${RUN_STARTER_SPEC}
prompt: Run the tests. If any fail, find the cause and fix it without weakening a test.

# The model may run any command, inside the sandbox and without the network.
auto: true

# \`setup\` runs first, with the network. The run succeeds only if \`verify\` passes at the end.
${commandsAsYaml(commands)}${protection}

budget: { time: 20m }

# The changes stay in your files, and are also written as a patch.
output: { patch: agentao.patch }
`;
}

function explainMissingCommand(folder: string): string {
  const project = findProjectAbove(folder);
  const advice = project
    ? `The project seems to be ${project}. Run this there: agentao init spec`
    : `In a project, you can name the commands yourself:\n  agentao init spec ${HOW_TO_NAME_COMMANDS}`;
  return `No test command was found in this folder, so no spec was written.\n${advice}`;
}

/** The nearest folder above, in the same checkout, that has a toolchain's files. */
function findProjectAbove(folder: string): string | undefined {
  const top = findCheckout(folder)?.top ?? folder;
  for (let below = folder; below !== top && isWithin(below, top); below = dirname(below)) {
    if (findToolchains(new ProjectFolder(dirname(below)).names).length > 0) return dirname(below);
  }
}

/** `python` is left out, since it comes with the virtual environment that `setup` creates. */
function missingProgram({ setup, verify }: ProjectCommands, { PATH = "" }: Environment): string[] {
  if (Deno.build.os === "windows") return [];
  const detected = /^(p?npm|yarn|bun|deno|python3|uv|poetry|cargo|go|mvn|gradle|make)(?= )/;
  const programs = new Set([...setup, ...verify].flatMap((command) => detected.exec(command)?.[0] ?? []));
  return [...programs].filter((name) => !findProgram(name, PATH))
    .map((name) => `${name} is not on your PATH. Install it before the first run.`);
}
