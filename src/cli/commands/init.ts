import { join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { oneLine, terminalSafe } from "../../base/text.ts";
import { variable, withAssignments } from "../../config/env_file.ts";
import { toVariablePrefix, WELL_KNOWN_URLS } from "../../config/model/providers.ts";
import { findPlaces } from "../../config/places.ts";
import { isHttpUrl } from "../../config/schemas.ts";
import { messageOf } from "../../core/errors.ts";
import type { ModelSettings } from "../../core/ports/model.ts";
import { FORGE_NAMES } from "../../forge/forge.ts";
import { createModelClient } from "../../model/client.ts";
import { writePrivateText } from "../../os/file_writes.ts";
import { readText } from "../../os/files.ts";
import { existingRealPath } from "../../os/real_paths.ts";
import { UsageError } from "../../views/arguments.ts";
import { defineCommand, type Invocation } from "../command.ts";
import { Questions } from "../questions.ts";

const MENU = ["OPENAI", "DEEPSEEK", "GEMINI", "ANTHROPIC", "CUSTOM"];

const LISTING_TIMEOUT_MS = 10_000;
const MAX_LISTING_CHARS = 4000;
/** Endpoints list these beside the models that can hold a conversation. */
const NOT_FOR_CHAT = /embed|rerank|whisper|tts|transcribe|realtime|audio|image|dall-e|sora|moderation/i;

const CI_FLAGS = {
  forge: { value: "NAME", choices: FORGE_NAMES, help: "With ci: the forge; Forgejo is gitea" },
  verify: { value: "COMMAND", repeatable: true, help: "With ci: a command that must pass (default: guessed)" },
  setup: {
    value: "COMMAND",
    repeatable: true,
    help: "With ci: a command that prepares the checkout (default: guessed)",
  },
  provider: { value: "PREFIX", help: "With ci: the prefix of the model's variables (default: OPENAI)" },
  action: { value: "OWNER/NAME@REF", help: "With ci: Agentao's action (default: agentao, of the remote's owner)" },
  force: { help: "With ci: replace files that exist" },
} as const;

export default defineCommand({
  summary: "Set up a model provider, or with ci a project's workflows",
  details:
    "Asks for the provider, key, base URL and model, and saves them in ~/.agentao/.env, for you alone to read.\n" +
    "The answers may be piped in, one on each line.\n\n" +
    "agentao init ci --forge NAME writes workflows and specs that fix a labelled issue, answer a mention,\n" +
    "repair a red build and review a pull request.",
  positionals: ["[ci]"],
  flags: CI_FLAGS,
  async run(invocation) {
    const { flags, positionals: [subject], processDirectory, stdout } = invocation;
    if (subject === undefined) {
      const misplaced = Object.keys(flags).find((name) => name in CI_FLAGS);
      if (misplaced) throw new UsageError(`--${misplaced} goes with agentao init ci`);
      return await setUpProvider(invocation);
    }
    if (subject !== "ci") throw new UsageError(`unexpected argument "${subject}"; the only one is ci`);
    if (!flags.forge) throw new UsageError(`say which forge with --forge ${FORGE_NAMES.join("|")}`);
    const { initCi } = await import("../init_ci/init_ci.ts");
    stdout.line(terminalSafe(initCi({ ...flags, forge: flags.forge }, processDirectory).join("\n")));
    return 0;
  },
});

async function setUpProvider(
  { environment, processDirectory, stdout, stderr }: Invocation<typeof CI_FLAGS>,
): Promise<number> {
  const say = (text: string) => stdout.line(terminalSafe(text));
  const { agentaoHome } = findPlaces(processDirectory, environment, (text) => stderr.line(terminalSafe(text)));
  if (!agentaoHome) throw new Error("There is no home folder to keep the key in; set HOME or AGENTAO_HOME");
  const path = join(agentaoHome, ".env");
  const existing = readText(path) ?? "";

  using questions = new Questions(stdout);
  if (existing.trim()) {
    const answer = await questions.ask(`${terminalSafe(path)} exists. Change its provider settings? [y/N]`);
    if (!/^y(es)?$/i.test(answer)) {
      say("Nothing was changed.");
      return 0;
    }
  }
  say(MENU.map((name, index) => `  ${index + 1}. ${name}`).join("\n") + " (vLLM, llama.cpp, Ollama, a gateway)");
  const assignments = await askForProvider(
    questions,
    async (endpoint) => say(await describeModels(endpoint, environment)),
  );
  // Some of these models do not reason at all unless an effort is named.
  if (
    /^gpt-[5-9](?!.*(chat|pro))/.test(assignments.OPENAI_MODEL ?? "") && !existing.includes("LLM_REASONING_EFFORT")
  ) {
    assignments.LLM_REASONING_EFFORT = "medium";
    say("LLM_REASONING_EFFORT is set to medium.");
  }
  writePrivateText(existingRealPath(path) ?? path, withAssignments(existing, assignments));

  say(`Saved in ${path}. Check it with: agentao doctor --online`);
  say('Then, in a project: agentao run --auto --prompt "Fix the tests" --verify "npm test" --patch fix.patch');
  const shadowed = Object.keys(assignments)
    .filter((name) => (variable(environment, name) ?? assignments[name]) !== assignments[name]);
  if (shadowed.length > 0) say(`Your environment also sets ${shadowed.join(", ")}, and it wins over the file.`);
  return 0;
}

type Endpoint = Pick<ModelSettings, "provider" | "baseUrl" | "apiKey">;

/** Names the endpoint's own models, or says why it cannot. Many servers have no list, so that does not stop `init`. */
async function describeModels(endpoint: Endpoint, environment: Environment): Promise<string> {
  const client = createModelClient({ ...endpoint, model: "" }, environment);
  try {
    const listed = await client.listModels?.(AbortSignal.timeout(LISTING_TIMEOUT_MS)) ?? [];
    const models = listed.filter((name) => !NOT_FOR_CHAT.test(name));
    return `The endpoint lists ${oneLine(models.join(", "), MAX_LISTING_CHARS) || "no models"}.`;
  } catch (error) {
    return `The endpoint's models could not be listed. ${messageOf(error)}`;
  } finally {
    client.close?.();
  }
}

async function askForProvider(
  questions: Questions,
  showModels: (endpoint: Endpoint) => Promise<void>,
): Promise<Record<string, string>> {
  const isPrefix = (name: string) => /^[A-Z]\w*$/.test(toVariablePrefix(name));
  const choice = await questions.ask("Provider", {
    fallback: "1",
    accept: (answer) =>
      isPrefix(MENU[Number(answer) - 1] ?? answer) || `Give a number from 1 to ${MENU.length}, or a name.`,
  });
  let prefix = toVariablePrefix(MENU[Number(choice) - 1] ?? choice);
  if (prefix === "CUSTOM") {
    const accept = (answer: string) => isPrefix(answer) || "Use letters, digits and _.";
    prefix = toVariablePrefix(await questions.ask("Prefix for its variables", { fallback: "CUSTOM", accept }));
  }
  const usualUrl = WELL_KNOWN_URLS[prefix];
  const key = await questions.ask("API key (blank for none)", {
    secret: true,
    accept: (answer) => /^[!-~]*$/.test(answer) || "A key has no spaces or special characters.",
  });
  const url = await questions.ask("Base URL", {
    fallback: usualUrl,
    accept: (answer) => isHttpUrl(answer) || "Give a URL such as http://localhost:8000/v1.",
  });
  await showModels({ provider: prefix, baseUrl: url, apiKey: key || undefined });
  const model = await questions.ask("Model", {
    accept: (answer) => answer !== "" || "Give the model's name.",
  });
  return { LLM_PROVIDER: prefix, [`${prefix}_API_KEY`]: key, [`${prefix}_BASE_URL`]: url, [`${prefix}_MODEL`]: model };
}
