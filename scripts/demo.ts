// Repairs the fix-tests example in a scratch copy, through `agentao run`.
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { logSafe } from "../src/views/log_safe.ts";
import { loadConfiguration } from "../src/config/configuration.ts";
import { type Envelope, exitCodeOf } from "../src/run/envelope.ts";
import { root } from "./shell.ts";

const example = join(root, "examples", "fix-tests");

function say(text: string): void {
  console.log(logSafe(text));
}

async function configuredModel(workingDirectory: string): Promise<string | undefined> {
  const configuration = await loadConfiguration({ workingDirectory, environment: Deno.env.toObject(), warn() {} });
  try {
    return configuration.modelSettings().model;
  } catch {
    return undefined;
  }
}

async function agentao(args: string[]): Promise<Envelope> {
  say(`\n$ agentao ${args.join(" ")}`);
  const { stdout, code } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", "--config", join(root, "deno.json"), join(root, "cli.ts"), ...args, "--format", "json"],
    stdin: "null",
    stderr: "inherit",
  }).output();
  if (stdout.length === 0) throw new Error(`agentao ended with exit code ${code}, and no result`);
  return JSON.parse(new TextDecoder().decode(stdout));
}

async function repair(project: string, scratch: string): Promise<Envelope> {
  const model = await configuredModel(project);
  say(
    model
      ? `Using the configured model, ${model}.`
      : 'No model is configured ("agentao init" sets one up), so scripted replies are played back. ' +
        "The tools and the tests really run.",
  );
  const flags = ["--cwd", project, ...model ? [] : ["--playback", join(example, "replies.jsonl")]];
  const spec = join(example, "task.yaml");
  const result = await agentao(["run", spec, ...flags]);
  if (result.error?.type !== "sandbox_unavailable") return result;

  say("This machine has no kernel sandbox, which `auto` needs.");
  say("The demo goes on without `auto` and with `sandbox: {required: false}`: only the tests run, unconfined.");
  const relaxed = join(scratch, "task.yaml");
  const withoutAuto = "interaction_policy: continue\nsandbox: { required: false }";
  await Deno.writeTextFile(relaxed, (await Deno.readTextFile(spec)).replace("auto: true", withoutAuto));
  return await agentao(["run", relaxed, ...flags]);
}

async function report({ error, final_text, verification = [], enforcement, warnings }: Envelope, patch: string) {
  say(`\n${error ? `Failed (${error.type}): ${error.message}` : final_text}\n`);
  for (const warning of warnings) say(`Warning: ${warning}`);
  for (const { command, exit_code } of verification) say(`Checked by Agentao: "${command}" exited with ${exit_code}`);
  if (enforcement) {
    const { mode, kernel, network, gaps } = enforcement;
    say(`Ran under: ${mode} mode, kernel sandbox: ${kernel}, commands' network: ${network}`);
    for (const gap of gaps) say(`  Not enforced: ${gap}`);
  }
  if (!error) say(`\nThe patch:\n\n${await Deno.readTextFile(patch)}`);
}

const scratch = await Deno.makeTempDir({ prefix: "agentao-demo-" });
try {
  const project = join(scratch, "project");
  await cp(join(example, "project"), project, { recursive: true });
  say("A small shell program has a failing test. Agentao will repair a scratch copy of it.");
  const result = await repair(project, scratch);
  await report(result, join(project, "fix.patch"));
  Deno.exitCode = exitCodeOf(result.error);
} finally {
  await Deno.remove(scratch, { recursive: true });
}
