// Runs `harbor run` on a few tasks with a scripted model, and prints what the model was sent. It runs inside the
// namespaces of `harbor_test.ts`, and so has to start the model's server itself.
import { raiseLoopback } from "../../src/sandbox/linux/namespace_holder.ts";
import { harborBin } from "../support/harbor.ts";
import { callTool, modelServer, say } from "../support/model_server.ts";
import { finished, root } from "../support/program.ts";

const [binary, key] = Deno.args;
const shell = (command) => callTool("run_shell_command", { command });
const usage = { promptTokens: 1000, completionTokens: 100, cachedTokens: 400 };

/** The replies for each task, whose instruction starts with its name. */
const SCRIPTS = {
  serve: [
    shell("python3 -m http.server 8123 --bind 127.0.0.1 & echo hello >index.html"),
    shell(`env; cat /proc/[0-9]*/cmdline; ls -A; until (: </dev/tcp/127.0.0.1/8123) 2>/dev/null; do sleep 0.1; done`),
    say("Serving"),
  ],
  slow: [shell("touch started; sleep 600"), shell("touch late")],
  quoting: [shell("touch done"), say("Done")],
  refused: [Response.json({ error: { message: "Incorrect API key provided" } }, { status: 401 })],
};

raiseLoopback([]);
await using server = modelServer(({ messages }) => {
  const [, name] = /Task (\w+):/.exec(JSON.stringify(messages));
  const reply = SCRIPTS[name][messages.filter(({ role }) => role === "assistant").length];
  return reply instanceof Response ? reply.clone() : { ...reply, usage };
});

const options = {
  "--path": "tasks",
  "--agent": "agentao_harbor:Agentao",
  "--model": "anthropic/claude-sonnet-4-6",
  "--base-url": server.url,
  "--agent-kwarg": `binary=${binary}`,
  "--env": "local_environment:LocalEnvironment",
  "--environment-kwarg": `root=${Deno.cwd()}/roots`,
  "--job-name": "job",
};
const { code, stdout, stderr } = await finished(new Deno.Command(`${harborBin}/harbor`, {
  args: ["run", "--quiet", "--yes", "--agent-kwarg", 'config={"max_iterations": 9}', ...Object.entries(options).flat()],
  clearEnv: true,
  env: {
    PATH: "/usr/sbin:/usr/bin:/sbin:/bin",
    HOME: `${Deno.cwd()}/home`,
    PYTHONPATH: `${root}integrations/harbor:${root}tests/harbor`,
    PYTHONDONTWRITEBYTECODE: "1",
    HARBOR_TELEMETRY: "0",
    LITELLM_LOCAL_MODEL_COST_MAP: "True",
    ANTHROPIC_API_KEY: key,
  },
  stdin: "null",
  stdout: "piped",
  stderr: "piped",
}).spawn());
console.log(JSON.stringify({ code, printed: stdout + stderr, requests: server.requests }));
