import { resolve } from "node:path";
import { VERSION } from "../../base/version.ts";
import { UsageError } from "../../views/arguments.ts";
import { CWD_FLAG, defineCommand, type Invocation, TRUST_FLAG } from "../command.ts";

const FLAGS = {
  print: {
    short: "p",
    value: "PROMPT",
    optionalValue: true,
    help: "Run one task and print the answer; piped input is added",
  },
  quiet: { short: "q", help: "With -p: show no progress on stderr" },
  resume: { value: "ID", optionalValue: true, help: "Continue a session (default: the latest)" },
  acp: { help: "Serve the Agent Client Protocol on stdin and stdout, for an editor" },
  stdio: { help: "With --acp: name the transport, which is the only one" },
  ...CWD_FLAG,
  ...TRUST_FLAG,
  version: { short: "V", help: "Print the version" },
} as const;

const SILENT_PIPE_MS = 3_000;

export default defineCommand({
  summary: "Agentao runs a model's tool calls under rules that hold when nobody is watching",
  details: "With no command and no -p, it opens the interactive terminal.",
  flags: FLAGS,
  async run(invocation) {
    const { flags, stdout } = invocation;
    if (flags.version) {
      stdout.line(`agentao ${VERSION}`);
      return 0;
    }
    const { environment, pluginDirectories, processDirectory } = invocation;
    const options = { environment, pluginDirectories, trustProject: flags["trust-project"] };
    const resume = flags.resume === "" ? "latest" : flags.resume;
    if (flags.acp) return await (await import("../serve_acp.ts")).serveAcpOnStdio({ options, resume }, invocation);
    if (flags.stdio) throw new UsageError("--stdio goes with --acp");
    if (flags.print !== undefined) return await print(invocation, flags.print.trim(), resume);
    const { runTerminal } = await import("../../terminal/terminal.ts");
    const workingDirectory = resolve(processDirectory, flags.cwd ?? ".");
    return await runTerminal({ options: { ...options, workingDirectory }, resume }, invocation);
  },
});

async function print({ flags, ...process }: Invocation<typeof FLAGS>, given: string, resume?: string): Promise<number> {
  const [{ runTask }, { pipedInput, stdinKind }] = await Promise.all([import("../run_task.ts"), import("../input.ts")]);
  const piped = await pipedInput(given ? SILENT_PIPE_MS : undefined);
  if (piped === undefined && stdinKind() === "pipe") {
    process.stderr.line(`agentao: nothing came on stdin for ${SILENT_PIPE_MS / 1000} s; going on without it`);
  }
  const prompt = [given, piped?.trim()].filter(Boolean).join("\n");
  if (!prompt) throw new UsageError("-p needs a prompt, as its value or on stdin");
  const overrides = { prompt, cwd: flags.cwd, resume };
  return await runTask({
    input: () => Promise.resolve({ source: { value: {} }, overrides, parameters: {} }),
    quiet: flags.quiet,
    options: { trustProject: flags["trust-project"] },
  }, process);
}
