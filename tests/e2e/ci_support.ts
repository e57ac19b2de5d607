import { createHash } from "node:crypto";
import { VERSION } from "../../src/base/version.ts";
import { loadAll } from "../../src/libs/yaml.ts";
import { finished, program } from "../support/program.ts";
import { sh } from "./proof_support.ts";

const MAX_PROCESSES = 4096;

export const yamlOf = (path) => loadAll(Deno.readTextFileSync(path))[0];

export async function putProgramInHome(it) {
  const quoted = program.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
  await Deno.writeTextFile(it.home.at("agentao"), `#!/bin/sh\nexec ${quoted} "$@"\n`, { mode: 0o755 });
}

/** The files of a release for this machine, by name. Its program starts the one under test. */
export async function releaseFiles(it) {
  const name = `agentao-${VERSION}-${Deno.build.target}`;
  await putProgramInHome(it);
  await sh(`mkdir ${name}; mv agentao ${name}/; tar -czf release.tar.gz ${name}`, it.home.path);
  const archive = await Deno.readFile(it.home.at("release.tar.gz"));
  const sums = `${createHash("sha256").update(archive).digest("hex")}  ${name}.tar.gz\n`;
  return { [`${name}.tar.gz`]: archive, SHA256SUMS: sums };
}

/** Runs a script as a CI runner does. */
export async function runScript(it, script, env, cwd = it.work.path) {
  const command = new Deno.Command("bash", {
    args: ["--noprofile", "--norc", "-eo", "pipefail", "-c", `ulimit -u ${MAX_PROCESSES}\n${script}`],
    cwd,
    clearEnv: true,
    env: { ...it.environment, PATH: `${it.home.path}:${it.environment.PATH}`, ...env },
    stdout: "piped",
    stderr: "piped",
  });
  return await finished(command.spawn());
}
