import assert from "node:assert/strict";
import { finished, project } from "../support/program.ts";
import { eventually } from "../support/workspace.ts";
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

/** Without namespaces there is no overlay. */
export const IN_COPIES = { AGENTAO_KERNEL_SANDBOX: "no-namespaces" };

export const COMMANDS = { permissions: { allow: [{ tool: "run_shell_command" }] }, sandbox: { required: false } };
export const specWith = (fields) =>
  JSON.stringify({ prompt: "Task {{ id }}", parameters: [{ name: "id" }], ...fields });
export const rowsOf = (ids) => `id\n${ids.join("\n")}\n`;

/** A project whose spec, rows and results are in the home folder, apart from the workspace. */
export async function batchProject({ ids, spec = {}, script = () => [], ...options }) {
  const homeFiles = { "task.yaml": specWith(spec), "rows.csv": rowsOf(ids) };
  const made = await project({ homeFiles, replies: modelFor(script), ...options });
  const out = made.home.at("out");
  const args = ["batch", made.home.at("task.yaml"), "--params", made.home.at("rows.csv"), "--out", out, "--json"];
  return Object.assign(made, {
    out,
    /** Signals a batch once the condition holds. One that has already ended fails the test at once. */
    async stopWhen(condition, signal, ...more) {
      const child = made.spawn([...args, ...more]);
      let ended;
      const ending = finished(child).then((result) => ended = result);
      await eventually(() => ended || condition());
      assert.equal(ended, undefined);
      child.kill(signal);
      return await ending;
    },
    async batch(...more) {
      const ended = await made.agentao([...args, ...more]);
      const summary = ended.stdout && JSON.parse(ended.stdout);
      return { ...ended, summary, statuses: summary.tasks?.map(({ status }) => status) };
    },
    asked: () => made.server.requests.map(({ body }) => taskOf(body)),
    results: async () => Object.values(await resultsIn(out)),
  });
}
