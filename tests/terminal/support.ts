import { handleInput } from "../../src/terminal/dispatch.ts";
import { TerminalApp } from "../../src/terminal/app.ts";
import { changeHeading, diffLines } from "../../src/views/diff.ts";
import { scriptedModel } from "../../testing.ts";
import { tempWorkspace } from "../support/workspace.ts";

/** The commands without a terminal. `answers` are what the person says to each question, in order. */
export async function openTerminal(
  { files = {}, homeFiles = {}, replies = [], answers = [], env = {}, ...options } = {},
) {
  const [work, home] = await Promise.all([tempWorkspace(files), tempWorkspace(homeFiles)]);
  const model = scriptedModel(replies);
  const questions = [];
  const events = [];
  const live = [];
  let printed = [];
  function ask(question) {
    questions.push(question);
    return Promise.resolve(answers.shift());
  }
  const view = {
    canAsk: true,
    print: (text, tone) => printed.push(tone === "error" ? `error: ${text}` : text),
    printTable: (rows) => printed.push(...rows.map((row) => row.join(" | "))),
    printMarkdown: (text) => printed.push(text),
    printChanges: (changes) =>
      printed.push(...changes.flatMap((change) => [changeHeading(change), ...diffLines(change)])),
    showEvent: (event) => events.push(event),
    showLive: (rows) => void live.push(rows()),
    showHistory() {},
    showRemote: (name, { text }) => printed.push(`${name}: ${text}`),
    toggleMarkdown: () => false,
    choose: ask,
    ask,
  };
  const environment = { PATH: Deno.env.get("PATH"), HOME: home.path, ...env };
  const open = () =>
    TerminalApp.create({ workingDirectory: work.path, environment, llmClient: model, ...options }, view);

  const session = {
    work,
    home,
    model,
    questions,
    events,
    live,
    view,
    /** Without it, an input counts as pasted or piped. */
    isTyping: true,
    app: await open(),
    get agent() {
      return session.app.agent;
    },
    /** Gives what was printed. */
    async type(input, signal = new AbortController().signal) {
      printed = [];
      await handleInput({ text: input, isTyped: session.isTyping, signal }, session.app);
      return printed.join("\n");
    },
    async restart() {
      await session.app[Symbol.asyncDispose]();
      session.app = await open();
    },
    json: async (name) => JSON.parse(await work.read(`.agentao/${name}`)),
    async [Symbol.asyncDispose]() {
      for (const part of [session.app, work, home]) await part[Symbol.asyncDispose]();
    },
  };
  return session;
}

export const toolNames = (request) => request.tools.map(({ name }) => name);
export const lastText = (request) => request.messages.at(-1).content;
