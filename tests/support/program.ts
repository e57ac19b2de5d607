import { fileURLToPath } from "node:url";
import { modelServer } from "./model_server.ts";
import { tempWorkspace } from "./workspace.ts";

export const root = fileURLToPath(new URL("../../", import.meta.url));

/** The command line under test. The `test` task names the bundle, then the binary; by default it is the source. */
export const program = Deno.env.has("AGENTAO_TEST_PROGRAM")
  ? JSON.parse(Deno.env.get("AGENTAO_TEST_PROGRAM"))
  : [Deno.execPath(), "run", "-A", "--no-check", "--cached-only", "--config", `${root}deno.json`, `${root}cli.ts`];

// The program gets a home of its own, so Deno has to be told where its cache is.
const denoDir = Deno.env.get("DENO_DIR") ?? JSON.parse(
  new TextDecoder().decode(new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).outputSync().stdout),
).denoDir;

/**
 * A project folder, a home and a model server, all of the test's own making.
 * `replies` are as for `modelServer`; `files` and `homeFiles` as for `tempWorkspace`.
 */
export async function project({ files = {}, homeFiles = {}, replies = [], env = {} } = {}) {
  const [work, home] = await Promise.all([tempWorkspace(files), tempWorkspace(homeFiles)]);
  const server = modelServer(replies);
  const environment = {
    PATH: Deno.env.get("PATH"),
    HOME: home.path,
    DENO_DIR: denoDir,
    DENO_NO_UPDATE_CHECK: "1",
    AGENTAO_KERNEL_SANDBOX: Deno.env.get("AGENTAO_KERNEL_SANDBOX") ?? "",
    OPENAI_BASE_URL: server.url,
    OPENAI_API_KEY: "test-key-0123456789",
    OPENAI_MODEL: "test-model",
    ...env,
  };

  /** Starts the program, or `command`. A variable set to undefined is left out; other options go to `Deno.Command`. */
  function spawn(args, { env = {}, command = program, ...options } = {}) {
    const variables = Object.entries({ ...environment, ...env }).filter(([, value]) => value !== undefined);
    return new Deno.Command(command[0], {
      args: [...command.slice(1), ...args],
      cwd: work.path,
      clearEnv: true,
      env: Object.fromEntries(variables),
      stdin: "null",
      stdout: "piped",
      stderr: "piped",
      ...options,
    }).spawn();
  }

  /** Runs the program to its end, with `input` on stdin. */
  async function agentao(args, { input, ...options } = {}) {
    const child = spawn(args, input === undefined ? options : { ...options, stdin: "piped" });
    if (input !== undefined) await new Blob([input]).stream().pipeTo(child.stdin).catch(() => {});
    return await finished(child);
  }

  /** Runs a spec, given as an object or as text, and adds the parsed envelope as `result`. */
  async function run(spec, { args = [], ...options } = {}) {
    await home.write({ "task.yaml": typeof spec === "string" ? spec : JSON.stringify(spec) });
    const ended = await agentao(["run", "--spec", home.at("task.yaml"), "--format", "json", ...args], options);
    if (!ended.stdout.startsWith("{")) throw new Error(`No envelope (exit ${ended.code}): ${ended.stderr}`);
    return { ...ended, result: JSON.parse(ended.stdout) };
  }

  return {
    work,
    home,
    server,
    environment,
    spawn,
    agentao,
    run,
    async [Symbol.asyncDispose]() {
      for (const part of [server, work, home]) await part[Symbol.asyncDispose]();
    },
  };
}

/** Warnings, or a log's text, without the one that a run gives on a machine with no kernel sandbox. */
export function withoutShellWarning(said) {
  if (typeof said === "string") return withoutShellWarning(said.split("\n")).join("\n");
  return said.filter((line) => !line.includes("No shell is offered. This machine has no kernel sandbox"));
}

export async function finished(child) {
  const { code, stdout, stderr } = await child.output();
  return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
}
