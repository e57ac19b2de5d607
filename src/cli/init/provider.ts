import { join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { oneLine, terminalSafe } from "../../base/text.ts";
import { loadVariables, resolveModelSettings } from "../../config/configuration.ts";
import { variable, withAssignments } from "../../config/env_file.ts";
import { isVariablePrefix, toVariablePrefix, WELL_KNOWN_URLS } from "../../config/model/providers.ts";
import { findPlaces } from "../../config/places.ts";
import { isHttpUrl } from "../../config/schemas.ts";
import { messageOf } from "../../core/errors.ts";
import type { ModelSettings } from "../../core/ports/model.ts";
import { createModelClient } from "../../model/client.ts";
import { writePrivateText } from "../../os/file_writes.ts";
import { readText } from "../../os/files.ts";
import { existingRealPath } from "../../os/real_paths.ts";
import type { Invocation } from "../command.ts";
import { Questions } from "../questions.ts";

const MENU = ["OPENAI", "DEEPSEEK", "GEMINI", "ANTHROPIC", "CUSTOM"];

const LISTING_TIMEOUT_MS = 10_000;
const MAX_LISTING_CHARS = 4000;
/** Endpoints list these beside the models that can hold a conversation. */
const NOT_FOR_CHAT = /embed|rerank|whisper|tts|transcribe|realtime|audio|image|dall-e|sora|moderation/i;

type Process = Pick<Invocation, "environment" | "processDirectory" | "stdout" | "stderr">;

/** The name of the model that a run in this folder would use, if its settings are complete. */
export async function findConfiguredModel({ environment, processDirectory }: Process): Promise<string | undefined> {
  try {
    const variables = await loadVariables({ workingDirectory: processDirectory, environment });
    return resolveModelSettings(variables, undefined).model;
  } catch {
    // Asking anew mends most faults in the settings, and `doctor` explains the others.
    return undefined;
  }
}

/** Asks for the model's settings and saves them. It changes nothing if the user declines, or if stdin is empty. */
export async function setUpProvider(process: Process): Promise<void> {
  const { environment, processDirectory, stdout, stderr } = process;
  const say = (text: string) => stdout.line(terminalSafe(text));
  const model = await findConfiguredModel(process);
  using questions = new Questions(stdout);
  if (await questions.isUnattended()) return;

  const { agentaoHome } = findPlaces(processDirectory, environment, (text) => stderr.line(terminalSafe(text)));
  if (!agentaoHome) throw new Error("There is no home folder to keep the key in; set HOME or AGENTAO_HOME");
  const path = join(agentaoHome, ".env");
  const existing = readText(path) ?? "";
  // Piped answers are counted by lines, so the variables of the environment must not add a question for them.
  const confirmation = existing.trim()
    ? `${path} exists. Change its provider settings?`
    : model && questions.isTerminal && `The model ${model} is set up. Choose another?`;
  if (confirmation && !/^y(es)?$/i.test(await questions.ask(`${terminalSafe(confirmation)} [y/N]`))) {
    return say("The model's settings were not changed.");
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

  say(`Saved in ${path}.`);
  const shadowed = Object.keys(assignments)
    .filter((name) => (variable(environment, name) ?? assignments[name]) !== assignments[name]);
  if (shadowed.length > 0) say(`Your environment also sets ${shadowed.join(", ")}, and it wins over the file.`);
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
  const isPrefix = (name: string) => isVariablePrefix(toVariablePrefix(name));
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
