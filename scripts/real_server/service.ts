// What the servers have in common: installing one, and running it on loopback until it is disposed of.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Environment } from "../../src/base/json.ts";
import { exists, run, toolsFolder } from "../shell.ts";

const START_TIMEOUT_MS = 180_000;

/** A running server. Disposing of it stops it. */
export type RealServer = AsyncDisposable & {
  /** The variables that point Agentao at it. */
  environment: { OPENAI_BASE_URL: string; OPENAI_API_KEY: string; OPENAI_MODEL: string };
};

type Service = { name: string; command: string[]; env: Environment; readyUrl: string };

/** Starts a server at low priority, and waits until `readyUrl` answers. Its errors go to `.tools/<name>.log`. */
export async function startService({ name, command, env, readyUrl }: Service): Promise<() => Promise<void>> {
  const logPath = join(toolsFolder, `${name}.log`);
  await Deno.mkdir(toolsFolder, { recursive: true });
  const log = await Deno.create(logPath);
  const server = new Deno.Command("nice", { args: command, env, stdin: "null", stdout: "null", stderr: "piped" })
    .spawn();
  let running = true;
  const ended = Promise.all([server.status.then(() => running = false), server.stderr.pipeTo(log.writable)]);
  async function stop(): Promise<void> {
    // With this signal, a server ends the processes that it has started.
    if (running) server.kill("SIGTERM");
    await ended;
  }

  const isReady = () => fetch(readyUrl).then((response) => response.text().then(() => response.ok), () => false);
  for (const deadline = Date.now() + START_TIMEOUT_MS; !await isReady(); await sleep(200)) {
    if (running && Date.now() < deadline) continue;
    await stop();
    throw new Error(`${name} did not start; see ${logPath}`);
  }
  return stop;
}

export function freePort(): number {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

/** Gives the path of a program from a conda-forge package's processor-only build, which is installed into `.tools/`. */
export async function installFromCondaForge(name: string, programName: string): Promise<string> {
  const prefix = join(toolsFolder, name);
  const program = join(prefix, "bin", programName);
  if (await exists(program)) return program;
  const channel = ["--override-channels", "--channel", "conda-forge"];
  await run(["micromamba", "create", "--yes", "--quiet", "--prefix", prefix, ...channel, `${name}=*=cpu*`])
    .catch((error) => {
      throw error instanceof Deno.errors.NotFound ? new Error(`Install micromamba, which installs ${name}`) : error;
    });
  return program;
}
