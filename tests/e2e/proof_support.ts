import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { callTool, say } from "../support/model_server.ts";
import { finished, project } from "../support/program.ts";
import { tempWorkspace } from "../support/workspace.ts";

export const GIT = "git -c user.name=t -c user.email=t@example.com -c protocol.file.allow=always";
export const shell = (command) => callTool("run_shell_command", { command });
export const listed = ({ changes }) => changes.map(({ path, kind }) => `${kind} ${path}`);
export const FIX = "sed -i s/41/42/ src/answer.txt";

export async function sh(script, cwd) {
  const options = {
    args: ["-ec", script],
    cwd,
    env: { GIT_CONFIG_GLOBAL: "/dev/null" },
    stdout: "piped",
    stderr: "piped",
  };
  const { code, stdout, stderr } = await finished(new Deno.Command("bash", options).spawn());
  assert.equal(code, 0, `${script}\n${stdout}${stderr}`);
  return stdout;
}

export const hasProgram = (script) => new Deno.Command("bash", { args: ["-c", script] }).outputSync().success;

/**
 * A committed project whose test wants 42 where there is 41. The model runs the commands in `steps`, takes any other
 * step as its reply, and says "Done" once they are used up.
 */
export async function repository({ files = {}, steps = [], prepare = "", afterCommit = "", env, git = true } = {}) {
  const pending = [...steps];
  const p = await project({
    env,
    files: {
      "src/answer.txt": "one\nsetting=off\n41\nlast\n",
      "tests/check.sh": "grep -q ^42 src/answer.txt\n",
      ".gitignore": "deps/\nbuild/\n*.local\n",
      ...files,
    },
    replies() {
      const step = pending.shift() ?? say("Done");
      return typeof step === "string" ? shell(step) : typeof step === "function" ? step() : step;
    },
  });
  if (git) await sh(`git init -q -b main .; ${prepare}\ngit add -A; ${GIT} commit -qm start`, p.work.path);
  await sh(afterCommit, p.work.path);
  const patch = p.home.at("fix.patch");
  const specWith = ({ verify, ...more } = {}) => ({
    prompt: "Make the test pass",
    permissions: { allow: [{ tool: "run_shell_command" }] },
    sandbox: { required: false },
    output: { patch },
    verify: { commands: ["sh tests/check.sh"], protect: ["tests/**"], attempts: 1, ...verify },
    ...more,
  });

  async function run(more, { args = [], ...options } = {}) {
    const spec = specWith(more);
    const log = p.home.at(`${crypto.randomUUID()}.log`);
    const ended = await p.run(spec, { args: ["--log-file", log, ...args], ...options });
    const stages = (stage) => Deno.readTextFileSync(log).split(`"stage":"${stage}"`).length - 1;
    return { ...ended, spec, outcome: ended.result.error?.reason ?? ended.result.error?.type ?? "ok", stages };
  }

  /** The rule itself: the run is green, and a fresh clone of its base passes with the patch and setup. */
  async function assertProved({ code, result, spec }) {
    assert.equal(code, 0, result.error?.message);
    assert.equal(result.proof.patch_sha256, createHash("sha256").update(await Deno.readFile(patch)).digest("hex"));
    await using clone = await tempWorkspace();
    const commands = [...spec.setup ?? [], ...spec.verify.commands].map((command) => `(${command})`).join("\n");
    await sh(
      `git clone -q ${p.work.path} .; git checkout -q ${result.proof.base}; git apply --index --allow-empty ${patch}\n${commands}`,
      clone.path,
    );
  }

  return { ...p, patch, pending, specWith, run, assertProved };
}
