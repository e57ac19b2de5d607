import { finished } from "../support/program.ts";
import { say } from "../support/model_server.ts";

/** Runs a program other than ours, and gives its stdout. */
export async function outputOf(argv, options = {}) {
  const command = new Deno.Command(argv[0], { args: argv.slice(1), stdout: "piped", stderr: "piped", ...options });
  const { code, stdout, stderr } = await finished(command.spawn());
  if (code !== 0) throw new Error(`${argv.join(" ")} exited with ${code}: ${stdout}${stderr}`);
  return stdout;
}

export function git(cwd, ...args) {
  const env = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  return outputOf(["git", "-c", "user.name=test", "-c", "user.email=test@example.com", ...args], { cwd, env });
}

export async function commitAll(folder) {
  await git(folder, "init", "--quiet", "--initial-branch=main");
  await git(folder, "add", "--all");
  await git(folder, "commit", "--quiet", "--message=Start");
}

export function isInstalled(program) {
  return new Deno.Command("sh", { args: ["-c", 'command -v "$0"', program] }).outputSync().success;
}

/** The word after "Task" in the prompt, by which a test knows whose request it has. */
export function taskOf({ messages }) {
  return /Task (\S+)/.exec(messages.find(({ role }) => role === "user").content)[1];
}

/** A model for many conversations at once. `script` gives a task's steps; after the last it says that it is done. */
export function modelFor(script) {
  return (body) => {
    const step = script(taskOf(body))[body.messages.filter(({ role }) => role === "tool").length];
    return typeof step === "function" ? step(body) : step ?? say("Done.");
  };
}

/** A reply that never comes. */
export function silence() {
  return new Promise(() => {});
}

/** Each task's result by its name. */
export async function resultsIn(folder) {
  const names = [...Deno.readDirSync(folder)].filter((it) => it.isDirectory && it.name !== ".work").map((it) =>
    it.name
  );
  const read = async (name) => [name, JSON.parse(await Deno.readTextFile(`${folder}/${name}/result.json`))];
  return Object.fromEntries(await Promise.all(names.sort().map(read)));
}
