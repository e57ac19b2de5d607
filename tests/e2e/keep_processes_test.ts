import assert from "node:assert/strict";
import { Agentao } from "../../mod.ts";
import { sendSignal } from "../../src/os/process/process_group.ts";
import { processIds, readStatuses } from "../../src/os/process/process_table.ts";
import { scriptedModel } from "../../testing.ts";
import { isRunning, lacks } from "../sandbox/support.ts";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import { eventually } from "../support/workspace.ts";
import { shell } from "./proof_support.ts";

const ignore = Deno.build.os !== "linux" || lacks("setsid", "bash");
const KEEPING = { prompt: "Start the servers", permission_mode: "full-access", keep_processes: true };

/** Waits for a request, logs more than a pipe holds to both streams, and answers only if that worked. */
const SERVER = `set -e
echo $$ >$1.part; mv $1.part $1.pid
for tick in $(seq 600); do
  if [ -e request ]; then seq 100000; seq 100000 >&2; echo again; touch $1.answer; exit; fi
  sleep 0.1
done`;

const STARTS = {
  background: callTool("run_shell_command", { command: "sh server.sh background", is_background: true }),
  ampersand: shell("sh server.sh ampersand & echo started"),
  daemon: shell("setsid sh server.sh daemon &"),
};
const NAMES = Object.keys(STARTS);
const untilStarted = (names) => shell(names.map((name) => `until [ -e ${name}.pid ]; do sleep 0.02; done`).join("\n"));

async function withServers(replies) {
  const site = await project({ files: { "server.sh": SERVER }, replies });
  const pidOf = async (name) => Number(await site.work.read(`${name}.pid`).catch(() => NaN));
  return {
    ...site,
    pidOf,
    async expectAnswers(names) {
      await site.work.write({ request: "" });
      for (const name of names) await eventually(() => site.work.read(`${name}.answer`).then(() => true, () => false));
    },
    async [Symbol.asyncDispose]() {
      for (const name of [...NAMES, "bare"]) sendSignal(await pidOf(name), "SIGKILL");
      await site[Symbol.asyncDispose]();
    },
  };
}

Deno.test("servers outlive the run, work after they print, and are named in the result", { ignore }, async () => {
  const names = [...NAMES, "bare"];
  const bare = shell("setsid env -i sh server.sh bare &");
  await using site = await withServers([...Object.values(STARTS), bare, untilStarted(names), say("Done")]);
  const verify = 'kill -0 "$(cat background.pid)"';
  const { code, result, stderr } = await site.run({ ...KEEPING, verify }, {
    args: ["--patch", site.home.at("fix.patch")],
  });

  assert.equal(code, 0, stderr);
  const expected = await Promise.all(
    names.map(async (name) => ({ pid: await site.pidOf(name), command: `sh server.sh ${name}` })),
  );
  assert.deepEqual(result.kept_processes, expected.toSorted((a, b) => a.pid - b.pid));
  assert.equal(result.proof, undefined);
  assert.match(site.server.toolResults()[0], /It keeps running after this session/);
  assert.equal(site.server.toolResults()[1], "STDOUT:\nstarted");
  await site.expectAnswers(names);
  // The relays share the group of the command that they serve.
  await eventually(() => !readStatuses(processIds()).some((it) => it.group === expected[0].pid && !it.zombie));
});

Deno.test("after kill -9 the servers stay, and the command that was running ends", { ignore }, async () => {
  const waiting = shell("echo $$ >part; mv part waiting.pid; exec sleep 60");
  await using site = await withServers([...Object.values(STARTS), untilStarted(NAMES), waiting]);
  await site.home.write({ "task.json": JSON.stringify(KEEPING) });
  const child = site.spawn(["run", site.home.at("task.json")], { stdout: "null", stderr: "null" });
  await eventually(() => site.pidOf("waiting"));
  child.kill("SIGKILL");
  await child.status;

  const pid = await site.pidOf("waiting");
  await eventually(() => !isRunning(pid));
  await site.expectAnswers(NAMES);
});

Deno.test("without keep_processes, full access still ends them all", { ignore }, async () => {
  await using site = await withServers([...Object.values(STARTS), untilStarted(NAMES), say("Done")]);
  const { code, result } = await site.run({ ...KEEPING, keep_processes: undefined });
  assert.deepEqual([code, result.kept_processes], [0, undefined]);
  for (const name of NAMES) assert.equal(isRunning(await site.pidOf(name)), false, name);
});

Deno.test("commands behave as ever, and one that times out is ended", { ignore }, async () => {
  const replies = [
    shell("echo out; echo one >/dev/stderr; echo two >/dev/stderr; exit 7"),
    shell("kill -USR1 $$"),
    shell("sleep 0.05 & wait; ls /proc/$$/fd/3 /proc/$$/fd/4 2>/dev/null; seq 50000 | tail -n 1"),
    callTool("run_shell_command", { command: "echo before; sleep 60", timeout: 1 }),
    say("Done"),
  ];
  await using site = await project({ replies: [...replies, ...replies] });
  await site.run({ ...KEEPING, keep_processes: false });
  const usual = site.server.toolResults();
  const { result } = await site.run(KEEPING);
  assert.deepEqual(site.server.toolResults(), usual);
  assert.deepEqual(result.kept_processes, []);
});

Deno.test("keep_processes is refused in a confined mode, with candidates and in a batch", async () => {
  await using site = await project();
  const refusal = async (fields, args) => {
    const { code, result } = await site.run({ ...KEEPING, ...fields }, { args });
    assert.equal(code, 2);
    return result.error.message;
  };
  assert.match(await refusal({ permission_mode: undefined }), /keep_processes: needs permission_mode: full-access/);
  assert.match(await refusal({}, ["--permission-mode", "read-only"]), /needs permission_mode: full-access/);
  assert.match(await refusal({ verify: "true", candidates: { count: 2 } }), /cannot go with candidates/);
  await site.home.write({ "task.json": JSON.stringify(KEEPING) });
  const batch = await site.agentao(["batch", site.home.at("task.json"), "--out", site.home.at("out")]);
  assert.deepEqual([batch.code, /cannot go with a batch/.test(batch.stderr)], [2, true], batch.stderr);
  assert.deepEqual(site.server.requests, []);
});

Deno.test("the library keeps them past close, and only in full access", { ignore }, async () => {
  await using site = await withServers([]);
  const options = {
    workingDirectory: site.work.path,
    environment: { PATH: site.environment.PATH, HOME: site.home.path },
    llmClient: scriptedModel([...Object.values(STARTS), untilStarted(NAMES), say("Done")]),
    keepProcesses: true,
  };
  assert.throws(() => new Agentao(options), /keepProcesses needs permissionMode: "full-access"/);
  await using agent = new Agentao({ ...options, permissionMode: "full-access" });
  await agent.chat("Start the servers");
  await assert.rejects(agent.setPermissionMode("workspace-write"), /so the mode cannot become workspace-write/);
  await agent.close();

  const kept = (await agent.keptProcesses()).map(({ command }) => command);
  assert.deepEqual(kept.sort(), NAMES.map((name) => `sh server.sh ${name}`).sort());
  await site.expectAnswers(NAMES);
});
