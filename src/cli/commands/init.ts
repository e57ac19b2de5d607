import { terminalSafe } from "../../base/text.ts";
import { invalidInput } from "../../core/errors.ts";
import { FORGE_NAMES } from "../../forge/forge.ts";
import { UsageError } from "../../views/arguments.ts";
import { defineCommand, type Invocation } from "../command.ts";
import { findConfiguredModel, setUpProvider } from "../init/provider.ts";
import { RUN_STARTER_SPEC, writeStarterSpec } from "../init/starter_spec.ts";

const CI_FLAGS = {
  forge: { value: "NAME", choices: FORGE_NAMES, help: "With ci: the forge; Forgejo is gitea" },
  provider: { value: "PREFIX", help: "With ci: the prefix of the model's variables (default: OPENAI)" },
  action: { value: "OWNER/NAME@REF", help: "With ci: Agentao's action (default: agentao, of the remote's owner)" },
  force: { help: "With ci: replace files that exist" },
} as const;

const FLAGS = {
  verify: { value: "COMMAND", repeatable: true, help: "A command that must pass (default: detected)" },
  setup: { value: "COMMAND", repeatable: true, help: "A command that prepares the checkout (default: detected)" },
  ...CI_FLAGS,
} as const;

export default defineCommand({
  summary: "Set up a model and a starter spec, or with ci a project's workflows",
  details: `Asks for the provider, key, base URL and model, and saves them in ~/.agentao/.env, for you alone to read.
The answers may be piped in, one on each line. In a project, it then detects the test command and writes
the starter spec agentao.yaml, unless that file exists.

agentao init spec only writes the starter spec, and asks nothing.

agentao init ci --forge NAME writes workflows and specs that fix a labelled issue, answer a mention,
repair a red build and review a pull request.`,
  positionals: ["[spec|ci]"],
  flags: FLAGS,
  async run(invocation) {
    const { flags, positionals: [subject], processDirectory, stdout } = invocation;
    if (subject === "ci") {
      if (!flags.forge) throw new UsageError(`say which forge with --forge ${FORGE_NAMES.join("|")}`);
      const { initCi } = await import("../init_ci/init_ci.ts");
      stdout.line(terminalSafe(initCi({ ...flags, forge: flags.forge }, processDirectory).join("\n")));
      return 0;
    }
    if (subject !== undefined && subject !== "spec") {
      throw new UsageError(`unexpected argument "${subject}"; it can be spec or ci`);
    }
    const misplaced = Object.keys(flags).find((name) => name in CI_FLAGS);
    if (misplaced) throw new UsageError(`--${misplaced} goes with agentao init ci`);
    await initProject(invocation, { asksForModel: subject === undefined });
    return 0;
  },
});

async function initProject(invocation: Invocation<typeof FLAGS>, { asksForModel }: { asksForModel: boolean }) {
  const { flags, environment, processDirectory, stdout } = invocation;
  if (asksForModel) await setUpProvider(invocation);
  const spec = writeStarterSpec(processDirectory, flags, environment);
  const hasModel = await findConfiguredModel(invocation) !== undefined;
  if (!spec.exists && !asksForModel) throw invalidInput(spec.report);
  if (!spec.exists && !hasModel) {
    throw invalidInput(`No model is set up. Run agentao init in a terminal, or pipe its answers in.\n${spec.report}`);
  }
  const steps = [
    ...hasModel ? [] : ["agentao init                 # in a terminal, to set up a model"],
    "agentao doctor --online      # checks the model and the sandbox",
    spec.exists ? RUN_STARTER_SPEC : 'agentao run --auto --prompt "What to change"',
  ];
  stdout.line(terminalSafe(`${spec.report}\n\nNext:\n  ${steps.join("\n  ")}`));
}
