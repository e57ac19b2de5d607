import { UsageError } from "../../views/arguments.ts";
import { defineCommand } from "../command.ts";
import { loadCommands } from "../commands.ts";
import { bashScript } from "../completions/bash.ts";
import { fishScript } from "../completions/fish.ts";
import { buildOutlines } from "../completions/outline.ts";
import { zshScript } from "../completions/zsh.ts";
import topLevel from "./top_level.ts";

const SCRIPTS = new Map([["bash", bashScript], ["zsh", zshScript], ["fish", fishScript]]);

export default defineCommand({
  summary: "Print a shell's completion script",
  details: `bash  agentao completions bash > ~/.local/share/bash-completion/completions/agentao
zsh   agentao completions zsh > "\${fpath[1]}/_agentao"
fish  agentao completions fish > ~/.config/fish/completions/agentao.fish`,
  positionals: ["bash|zsh|fish"],
  flags: {},
  async run({ positionals: [shell], stdout }): Promise<number> {
    const script = SCRIPTS.get(shell!);
    if (!script) throw new UsageError(`the shell must be one of ${[...SCRIPTS.keys()].join(", ")}, not "${shell}"`);
    stdout.write(script(buildOutlines("agentao", topLevel, await loadCommands())));
    return 0;
  },
});
