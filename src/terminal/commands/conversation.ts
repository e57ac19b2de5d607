import { MAX_IMAGES } from "../../base/images.ts";
import { invalidInput } from "../../core/errors.ts";
import { counted, formatCount } from "../../views/format.ts";
import type { TerminalApp } from "../app.ts";
import { parsePath, printList, type SlashCommand } from "../slash_command.ts";

const MIN_CONTEXT_TOKENS = 1_000;

export const status: SlashCommand = {
  name: "status",
  summary: "Show the session, the model, skills, memories, MCP servers and tokens",
  async run(app) {
    const { agent, view, features } = app;
    const { promptTokens, completionTokens, cachedTokens, costUsd, estimated } = agent.usage;
    const memories = await agent.memory?.status();
    const servers = features?.mcp?.status().map(({ name, status }) => `${name} (${status})`);
    const tokens = `${formatCount(promptTokens)} in (${formatCount(cachedTokens)} cached), ` +
      `${formatCount(completionTokens)} out${estimated ? ", partly estimated" : ""}`;
    view.printTable([
      ["Session", `${agent.sessionId}, ${counted(agent.history.length, "message")}`],
      ["Directory", agent.workingDirectory],
      ["Model", agent.model.model],
      ["Mode", agent.permissionMode],
      ["Context", contextUse(app)],
      ["Tokens", costUsd === undefined ? tokens : `${tokens}, $${costUsd.toFixed(4)}`],
      ["Active skills", features?.skills.active().join(", ") || "none"],
      ["Memories", `${memories?.project ?? 0} of the project, ${memories?.user ?? 0} of yours`],
      ["MCP servers", features ? servers?.join(", ") || "none" : "not started"],
    ]);
  },
};

export const context: SlashCommand = {
  name: "context",
  summary: "Show how full the model's window is",
  run: (app) => app.view.print(`The context holds ${contextUse(app)}.`, "note"),
  actions: {
    limit: {
      takes: "TOKENS",
      summary: "Set the window's size",
      run(app, typed, signal) {
        const tokens = Number(typed.replace(/[,_]/g, ""));
        if (!Number.isSafeInteger(tokens) || tokens < MIN_CONTEXT_TOKENS) {
          throw invalidInput(`Give a whole number of tokens from ${MIN_CONTEXT_TOKENS} up, not "${typed}"`);
        }
        app.agent.setMaxContextTokens(tokens);
        return context.run(app, "", signal);
      },
    },
  },
};

export const compact: SlashCommand = {
  name: "compact",
  summary: "Summarise the older history now",
  async run({ agent, view }, _text, signal) {
    if (!await agent.compact({ signal })) view.print("The history is as short as a summary would make it.", "note");
  },
};

export const todos: SlashCommand = {
  name: "todos",
  summary: "Show the model's task list",
  run(app) {
    const rows = app.agent.todos.map(({ status, content }) => [status, content]);
    printList(app, ["STATUS", "TASK"], rows, "The task list is empty.");
  },
};

export const image: SlashCommand = {
  name: "image",
  takes: "[PATH]",
  summary: "Stage an image for the next message, or list those staged",
  async run(app, typed) {
    const { agent, view, images } = app;
    if (typed) {
      if (images.length === MAX_IMAGES) throw invalidInput(`A message can have ${MAX_IMAGES} images at most`);
      const { readAttachments } = await import("../../run/attachments.ts");
      const [read] = (await readAttachments(agent, [parsePath(typed, app)])).images;
      if (!read) throw invalidInput(`${typed} is not a PNG, JPEG, GIF or WebP image`);
      images.push(read);
    }
    const staged = images.map(({ uri }) => uri).join(", ");
    view.print(images.length > 0 ? `Staged: ${staged}` : "No image is staged.", "note");
  },
  actions: {
    clear: {
      summary: "Drop the staged images",
      run(app, _text, signal) {
        app.images = [];
        return image.run(app, "", signal);
      },
    },
  },
};

const CLIPBOARD_PROGRAMS = [["pbcopy"], ["wl-copy"], ["xclip", "-selection", "clipboard"], ["xsel", "-ib"], ["clip"]];

export const copy: SlashCommand = {
  name: "copy",
  summary: "Copy the last answer to the clipboard",
  async run({ agent, view, task }, _text, signal) {
    const input = task.lastAnswer(agent.history);
    if (!input) throw invalidInput("There is no answer to copy yet");
    const { runProcess } = await import("../../os/process/process.ts");
    // These run outside the workspace, where a relative PATH entry could find a program from the checkout.
    const setting = { cwd: "/", env: agent.surroundings.childEnvironment, input, timeoutMs: 5_000, signal };
    for (const argv of CLIPBOARD_PROGRAMS) {
      const result = await runProcess({ ...setting, argv }).catch(() => signal.throwIfAborted());
      if (result?.exitCode === 0) return view.print("Copied the last answer.", "note");
    }
    throw invalidInput(`Nothing was copied: none of ${CLIPBOARD_PROGRAMS.map(([name]) => name).join(", ")} works here`);
  },
};

export const markdown: SlashCommand = {
  name: "markdown",
  summary: "Switch between rendered Markdown and its source",
  run: ({ view }) => view.print(`Answers are now shown ${view.toggleMarkdown() ? "rendered" : "as source"}.`, "note"),
};

function contextUse({ agent }: TerminalApp): string {
  const { usedTokens, maxTokens } = agent.context;
  return `about ${formatCount(usedTokens)} of ${formatCount(maxTokens)} tokens`;
}
