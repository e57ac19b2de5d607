import { resolve } from "node:path";
import { didYouMean } from "../base/text.ts";
import { failureOf } from "../core/errors.ts";
import { endAllDescendants, RUN_IN_OVERLAY_ARGUMENT, takeOverProcess } from "../os/process/own_process.ts";
import { exitCodeOf } from "../run/envelope.ts";
import { serveSandboxIfAsked } from "../sandbox/linux/holder_command.ts";
import { checkPositionals, parseArguments, UnknownFlagError, UsageError } from "../views/arguments.ts";
import { logSafe } from "../views/log_safe.ts";
import { standardStreams, type Streams } from "../views/output.ts";
import { type Command, type CommandGroup, COMMON_FLAGS, type Invocation } from "./command.ts";
import { COMMANDS } from "./commands.ts";

/** Runs a command line and gives the exit code, once all output is written and nothing that it started still runs. */
export async function main(args: readonly string[]): Promise<number> {
  await serveSandboxIfAsked(args);
  takeOverProcess();
  const streams = standardStreams();
  const path = ["agentao"];
  let code: number;
  try {
    code = await dispatch(args, path, streams);
  } catch (error) {
    const failure = failureOf(error);
    streams.stderr.line(logSafe(`${path.join(" ")}: ${failure.message}`));
    if (error instanceof UnknownFlagError && [undefined, "run", "batch"].includes(path[1])) {
      const advice = (await import("../run/spec/foreign_settings.ts")).adviseOnForeignFlag(error.flag);
      if (advice) streams.stderr.line(advice);
    }
    if (error instanceof UsageError) streams.stderr.line(`See "${path.join(" ")} --help".`);
    code = error instanceof UsageError ? 2 : exitCodeOf(failure);
  }
  await Promise.all([endAllDescendants(), streams.stdout.flush()]);
  const lost = streams.stdout.failure;
  if (lost && !(lost instanceof Deno.errors.BrokenPipe)) {
    streams.stderr.line(`agentao: the output could not be written: ${lost.message}`);
    code ||= 1;
  }
  await streams.stderr.flush();
  return code;
}

/** Finds the command, adding its words to `path` on the way so that errors can name it. */
async function dispatch(args: readonly string[], path: string[], streams: Streams): Promise<number> {
  if (args[0] === RUN_IN_OVERLAY_ARGUMENT) {
    await (await import("../run/workspaces/overlay/child.ts")).serveOverlayRuns();
    return 0;
  }
  const rest = args[0] === "help" ? [...args.slice(1), "--help"] : [...args];
  const name = takeWord(rest);
  if (name !== undefined && !Object.hasOwn(COMMANDS, name)) throw unknownCommand(name, COMMANDS);
  let command: Command | CommandGroup = (await (name ? COMMANDS[name]!() : import("./commands/top_level.ts"))).default;
  if (name) path.push(name);
  if ("subcommands" in command) {
    const subname = takeWord(rest);
    if (subname !== undefined) {
      if (!Object.hasOwn(command.subcommands, subname)) throw unknownCommand(subname, command.subcommands);
      command = command.subcommands[subname]!;
      path.push(subname);
    }
  }

  const { flags, positionals } = parseArguments(rest, { ..."flags" in command && command.flags, ...COMMON_FLAGS });
  if (flags.help) {
    streams.stdout.write(await (await import("./help.ts")).helpPage(path, command));
    return 0;
  }
  if ("subcommands" in command) throw new UsageError(`choose one of ${Object.keys(command.subcommands).join(", ")}`);
  checkPositionals(positionals, command.positionals);
  const invocation = {
    ...streams,
    flags,
    positionals,
    pluginDirectories: (flags["plugin-dir"] as string[] | undefined ?? []).map((folder) => resolve(folder)),
    environment: Deno.env.toObject(),
    processDirectory: Deno.cwd(),
  };
  return await command.run(invocation as Invocation);
}

/** Removes the next word of the command's name. Only `--plugin-dir` may come before it. */
function takeWord(args: string[]): string | undefined {
  let index = 0;
  while (args[index]?.startsWith("--plugin-dir")) index += args[index]!.includes("=") ? 1 : 2;
  return args[index] === undefined || args[index]!.startsWith("-") ? undefined : args.splice(index, 1)[0];
}

function unknownCommand(name: string, known: object): UsageError {
  const hint = name.includes(" ") ? "; to run a task, put -p before it" : didYouMean(name, Object.keys(known));
  return new UsageError(`unknown command "${name}"${hint}`);
}
