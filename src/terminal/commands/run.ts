import type { SlashCommand } from "../slash_command.ts";

export const run: SlashCommand = {
  name: "run",
  takes: "COMMAND",
  summary: "Run a shell command in the sandbox and show it to the model, as !COMMAND does",
  run: (app, command, signal) => app.userCommands.run(command, signal),
};
