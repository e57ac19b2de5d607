import { probeMachine } from "../../src/sandbox/plan/machine.ts";
import { findProgram } from "../../src/os/process/process.ts";
import { readStatuses } from "../../src/os/process/process_table.ts";
import { createSandbox } from "../../src/sandbox/sandbox.ts";
import { tempWorkspace } from "../support/workspace.ts";

export const PATH = Deno.env.get("PATH");
const hold = { AGENTAO_KERNEL_SANDBOX: Deno.env.get("AGENTAO_KERNEL_SANDBOX") ?? "" };
const machine = probeMachine(hold);

const { backend } = machine.kernel();
export const landlockAbi = backend.name === "landlock" ? backend.version : 0;
export const noLandlock = landlockAbi === 0;
export const noSandbox = backend.name !== "landlock" && backend.name !== "mounts";
export const noMounts = noSandbox || !machine.mountAccess();
export const onGvisor = backend.onGvisor === true;
export const noNamespace = noLandlock || await machine.namespace() === undefined;
export const noSupervisor = noLandlock || !machine.canSupervise();
export const lacks = (...programs) => programs.some((name) => !findProgram(name, PATH));

/** Whether a process has not ended. One that has, but was not collected, still answers signals. */
export function isRunning(pid) {
  if (Deno.build.os === "linux") return readStatuses([Number(pid)]).some(({ zombie }) => !zombie);
  return new Deno.Command("ps", { args: ["-p", `${pid}`] }).outputSync().success;
}

/** Runs a script outside any sandbox, for setting a scene. */
export async function outside(script, cwd) {
  const env = { PATH, GIT_CONFIG_NOSYSTEM: "1", ...GIT_IDENTITY };
  const { success, stdout, stderr } = await new Deno.Command("sh", { args: ["-ec", script], cwd, env, clearEnv: true })
    .output();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout);
}

export const GIT_IDENTITY = Object.fromEntries(["AUTHOR", "COMMITTER"].flatMap((role) => [
  [`GIT_${role}_NAME`, "Test"],
  [`GIT_${role}_EMAIL`, "test@example.invalid"],
]));

/** A sandbox over a workspace, a home and a temp folder of its own. */
export async function sandboxed({ files = {}, homeFiles = {}, prepare, env = {}, folder = "", ...options } = {}) {
  const [work, home, temp] = await Promise.all([tempWorkspace(files), tempWorkspace(homeFiles), tempWorkspace()]);
  if (prepare) await outside(prepare, work.path);
  const warnings = [];
  const cwd = work.at(folder);
  const sandbox = createSandbox({
    places: { workingDirectory: cwd, home: home.path, agentaoHome: home.at(".agentao") },
    mode: "workspace-write",
    commands: "allowed",
    environment: { PATH, HOME: home.path, TMPDIR: temp.path, ...hold, ...GIT_IDENTITY, ...env },
    warn: (message) => warnings.push(message),
    ...options,
    // Tests that are not about the kernel layer also run where there is none.
    settings: { ...(noSandbox && { required: false }), ...options.settings },
  });
  return {
    sandbox,
    work,
    home,
    temp,
    warnings,
    async run(command, request = {}) {
      const { exitCode, stdout, stderr, notes = [] } = await sandbox.shell.run({ command, cwd, ...request });
      return { exitCode, stdout: stdout.head, stderr: stderr.head, notes };
    },
    async [Symbol.asyncDispose]() {
      await sandbox.close();
      for (const part of [work, home, temp]) await part[Symbol.asyncDispose]();
    },
  };
}
