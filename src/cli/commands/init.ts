import { join } from "node:path";
import { terminalSafe } from "../../base/text.ts";
import { variable, withAssignments } from "../../config/env_file.ts";
import { toVariablePrefix, WELL_KNOWN_URLS } from "../../config/model/providers.ts";
import { findPlaces } from "../../config/places.ts";
import { isHttpUrl } from "../../config/schemas.ts";
import { writePrivateText } from "../../os/file_writes.ts";
import { readText } from "../../os/files.ts";
import { existingRealPath } from "../../os/real_paths.ts";
import { defineCommand } from "../command.ts";
import { Questions } from "../questions.ts";

const SUGGESTED_MODELS: Readonly<Record<string, string>> = {
  OPENAI: "gpt-5.4",
  DEEPSEEK: "deepseek-chat",
  GEMINI: "gemini-flash-latest",
  ANTHROPIC: "claude-sonnet-4-6",
};

const MENU = [...Object.keys(SUGGESTED_MODELS), "CUSTOM"];

export default defineCommand({
  summary: "Set up a model provider",
  details:
    "Asks for the provider, key, base URL and model, and saves them in ~/.agentao/.env, for you alone to read.\n" +
    "The answers may be piped in, one on each line.",
  flags: {},
  async run({ environment, processDirectory, stdout, stderr }) {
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
    const assignments = await askForProvider(questions);
    writePrivateText(existingRealPath(path) ?? path, withAssignments(existing, assignments));

    say(`Saved in ${path}. Check it with: agentao doctor --online`);
    say('Then, in a project: agentao run --auto --prompt "Fix the tests" --verify "npm test" --patch fix.patch');
    const shadowed = Object.keys(assignments)
      .filter((name) => (variable(environment, name) ?? assignments[name]) !== assignments[name]);
    if (shadowed.length > 0) say(`Your environment also sets ${shadowed.join(", ")}, and it wins over the file.`);
    return 0;
  },
});

async function askForProvider(questions: Questions): Promise<Record<string, string>> {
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
  const model = await questions.ask("Model", {
    fallback: SUGGESTED_MODELS[prefix],
    accept: (answer) => answer !== "" || "Give the model's name.",
  });
  return { LLM_PROVIDER: prefix, [`${prefix}_API_KEY`]: key, [`${prefix}_BASE_URL`]: url, [`${prefix}_MODEL`]: model };
}
