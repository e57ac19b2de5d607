import { resolve } from "node:path";
import { VERSION } from "../../base/version.ts";
import { UsageError } from "../../views/arguments.ts";
import { defineCommand, type Invocation } from "../command.ts";
import { specOverrides, TASK_FLAGS, taskSettings } from "../task_flags.ts";

const FLAGS = {
  print: {
    short: "p",
    value: "PROMPT",
    optionalValue: true,
    help: "Run one task and print the answer; piped input is added",
  },
  ...TASK_FLAGS,
  resume: { value: "ID", optionalValue: true, help: "Continue a session (default: the latest)" },
  acp: { help: "Serve the Agent Client Protocol on stdin and stdout, for an editor" },
  stdio: { help: "With --acp: name the transport, which is the only one" },
  version: { short: "V", help: "Print the version" },
} as const;

/** The flags of a task that the terminal and the ACP server have a use for. */
const SESSION_FLAGS = ["auto", "cwd", "resume", "trust-project", "quiet"];

const SILENT_PIPE_MS = 3_000;

export default defineCommand({
  summary: "Agentao runs a model's tool calls under rules that hold when nobody is watching",
  details: "With no command and no -p, it opens the interactive terminal. -p takes the flags of agentao run.",
  flags: FLAGS,
  async run(invocation) {
    const { flags, stdout } = invocation;
    if (flags.version) {
      stdout.line(`agentao ${VERSION}`);
      return 0;
    }
    const { environment, pluginDirectories, processDirectory } = invocation;
    const options = { environment, pluginDirectories, trustProject: flags["trust-project"], auto: flags.auto };
    const resume = flags.resume === "" ? "latest" : flags.resume;
    const misplaced = Object.keys(flags).find((name) => name in TASK_FLAGS && !SESSION_FLAGS.includes(name));
    if (misplaced && (flags.acp || flags.print === undefined)) {
      throw new UsageError(`--${misplaced} goes with -p or agentao run`);
    }
    if (flags.acp) return await (await import("../serve_acp.ts")).serveAcpOnStdio({ options, resume }, invocation);
    if (flags.stdio) throw new UsageError("--stdio goes with --acp");
    if (flags.print !== undefined) return await print(invocation, flags.print.trim(), resume);
    const { runTerminal } = await import("../../terminal/terminal.ts");
    const workingDirectory = resolve(processDirectory, flags.cwd ?? ".");
    return await runTerminal({ options: { ...options, workingDirectory }, resume }, invocation);
  },
});

async function print({ flags, ...process }: Invocation<typeof FLAGS>, given: string, resume?: string): Promise<number> {
  const [{ runTask }, input] = await Promise.all([import("../run_task.ts"), import("../input.ts")]);
  const { parseParameters, pipedInput, readSpecFile, stdinKind } = input;
  const { processDirectory } = process;
  const piped = await pipedInput(given ? SILENT_PIPE_MS : undefined);
  if (piped === undefined && stdinKind() === "pipe") {
    process.stderr.line(`agentao: nothing came on stdin for ${SILENT_PIPE_MS / 1000} s; going on without it`);
  }
  const prompt = [given, piped?.trim()].filter(Boolean).join("\n");
  if (!prompt) throw new UsageError("-p needs a prompt, as its value or on stdin");
  const overrides = specOverrides({ ...flags, prompt, resume }, processDirectory);
  return await runTask({
    ...taskSettings(flags, processDirectory),
    input: async () => ({
      overrides,
      parameters: parseParameters(flags.param),
      source: flags.spec === undefined ? { value: {} } : await readSpecFile(flags.spec, processDirectory),
    }),
  }, process);
}
