import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { createServer } from "node:net";
import { fileURLToPath } from "node:url";
import { openKernel } from "../../src/os/system_calls.ts";
import { askSockDiag, readProcTable } from "../../src/sandbox/supervisor/tcp_listeners.ts";
import { eventually } from "../support/workspace.ts";
import { lacks, noSupervisor, outside, sandboxed } from "./support.ts";

const ignore = noSupervisor || lacks("python3");
const probe = (name) => `python3 -B '${fileURLToPath(new URL(`probes/${name}.py`, import.meta.url))}'`;
const supervised = (hold, options) =>
  sandboxed({ ...options, env: { AGENTAO_KERNEL_SANDBOX: [hold, "no-namespaces"].filter(Boolean).join() } });

/** The newest Landlock judges Unix sockets itself, ABI 4 still backs the supervisor for TCP, and ABI 2 does neither. */
const HOLDS = ["", "abi=4", "abi=2"];

async function json(scene, command) {
  const { stdout, stderr, exitCode } = await scene.run(command, { timeoutMs: 60_000 });
  assert.equal(exitCode, 0, stderr);
  return JSON.parse(stdout);
}

/** Listeners outside the sandbox, which count what reaches them. */
async function hostListeners(path) {
  const host = { path, arrivals: 0 };
  const arrive = (connection) => (host.arrivals++, connection.destroy?.());
  const listen = (options) =>
    new Promise((resolve) => {
      const server = createServer(arrive).listen(options, () => resolve(server));
    });
  const servers = await Promise.all([{ host: "127.0.0.1", port: 0, reusePort: true }, { path }].map(listen));
  const abstract = Deno.listen({ transport: "unix", path: `\0${path}` });
  host.port = servers[0].address().port;
  const udp = createSocket("udp4", arrive);
  await new Promise((resolve) => udp.bind(host.port, "127.0.0.1", resolve));
  host[Symbol.asyncDispose] = async () => {
    abstract.close();
    for (const server of [...servers, udp]) await new Promise((resolve) => server.close(resolve));
  };
  return host;
}

/** Counts the supervisors that start until it is disposed of. `fault` is code that each runs first. */
function watchWorkers(fault) {
  const RealWorker = Worker;
  const supervisors = [];
  globalThis.Worker = function (url, options) {
    if (!`${url}`.includes("/supervisor/worker")) return new RealWorker(url, options);
    supervisors.push(url);
    const source = `import "${url}"; ${fault}`;
    return new RealWorker(
      fault ? `data:text/javascript,${encodeURIComponent(source)}` : url,
      fault ? { type: "module" } : options,
    );
  };
  return { supervisors, [Symbol.dispose]: () => void (globalThis.Worker = RealWorker) };
}

for (const hold of HOLDS) {
  const where = `on ${hold || "this kernel"}`;

  Deno.test(`${where}, commands use sockets among themselves as they would outside`, { ignore }, async () => {
    await using scene = await supervised(hold);
    const inside = await json(scene, `${probe("sockets")} own`);
    const expected = await outside(`TMPDIR=$PWD ${probe("sockets")} own`, scene.home.path);
    assert.deepEqual(inside, JSON.parse(expected));
    assert.deepEqual([inside.loopback, inside["nobody listens"]], ["hello", "ECONNREFUSED"]);
    assert.equal((await scene.sandbox.enforcement()).network, "loopback");
  });

  Deno.test(`${where}, nothing reaches a listener of the host`, { ignore }, async () => {
    await using scene = await supervised(hold);
    await using host = await hostListeners(scene.home.at("s"));
    const command = `${probe("sockets")} host ${host.port} ${host.path}`;
    const through = (outcomes) => Object.keys(outcomes).filter((name) => outcomes[name] === "ok");
    assert.deepEqual(through(await json(scene, command)), []);
    assert.equal(host.arrivals, 0);
    const control = through(JSON.parse(await outside(command, scene.home.path)));
    for (const name of ["TCP", "beside a listener of its own", "UDP", "Unix", "Unix by an abstract name"]) {
      assert.ok(control.includes(name), name);
    }
  });
}

Deno.test("attributes change in the writable folders as they would outside, and nowhere else", { ignore }, async () => {
  await using scene = await supervised("", { files: { "é/a": "" }, homeFiles: { ".ssh/": "", b: "", control: "" } });
  const expected = JSON.parse(await outside(`TMPDIR=$PWD ${probe("attributes")} control`, scene.home.path));
  assert.deepEqual([expected.chmod, expected.futimens], ["0o601", "2000000002"]);
  // The supervisor serves this call also on a kernel that is too old for it.
  assert.deepEqual(await json(scene, `${probe("attributes")} é/a`), { ...expected, fchmodat2: "0o604" });

  const status = () => outside("stat -c '%a %u %y %z' b .ssh .", scene.home.path);
  const before = await status();
  const refused = await json(scene, `${probe("attributes")} ${scene.home.at("b")}`);
  assert.deepEqual(new Set(Object.values(refused)), new Set(["EPERM"]));
  assert.equal(
    (await scene.run(`HOME=${scene.home.path}; chmod 777 ~/.ssh || touch ~/.ssh || chmod 777 ~ || chattr +d ~/b`))
      .exitCode > 0,
    true,
  );
  assert.equal(await status(), before);
});

Deno.test("a folder whose name only begins like the workspace's is outside it", { ignore }, async () => {
  await using scene = await supervised("", { files: { "app/": "", "app-2/a": "" }, folder: "app" });
  assert.match((await scene.run("chmod 700 . && chmod 700 ../app-2/a")).stderr, /app-2\/a.*not permitted/);
});

for (const kind of ["port", "socket link", "path", "file link"]) {
  Deno.test(`no race on a ${kind} is won in 5,000 tries, though a naive guard loses it`, { ignore }, async () => {
    await using scene = await supervised("abi=2", { homeFiles: { victim: "", "control/": "" } });
    await using host = await hostListeners(scene.home.at("s"));
    const target = { port: host.port, "socket link": host.path }[kind] ?? scene.home.at("victim");
    const command = `${probe("races")} 5000 '${kind}' ${target}`;
    const counts = await json(scene, command);
    assert.deepEqual([counts.outside, host.arrivals, counts.inside > 0], [0, 0, true]);
    const control = JSON.parse(await outside(`CHECK_FIRST=1 ${command}`, scene.home.at("control")));
    assert.equal(control.outside, 1);
  });
}

Deno.test("a waiting connection does not pass to a server that takes the port later", { ignore }, async () => {
  const script = `import os, select, socket, time
server = socket.create_server(("127.0.0.1", 0), backlog=0)
address = server.getsockname()
first, second = socket.create_connection(address), socket.socket()
second.setblocking(False)
second.connect_ex(address)
server.close()
open("port", "w").write(str(address[1]))
select.select([], [second], [])
try: print(second.getpeername())
except OSError: print("refused")`;
  await using scene = await supervised("", { files: { "wait.py": script, port: "" } });
  const running = scene.run("python3 wait.py");
  await eventually(() => scene.work.read("port"));
  using _late = Deno.listen({ hostname: "127.0.0.1", port: Number(await scene.work.read("port")) });
  assert.equal((await running).stdout, "refused\n");
});

Deno.test("sandbox.unix_sockets opens the host's Unix sockets, and no TCP port", { ignore }, async () => {
  await using scene = await supervised("abi=2", { settings: { unix_sockets: true } });
  await using host = await hostListeners(scene.home.at("s"));
  const outcomes = await json(scene, `${probe("sockets")} host ${host.port} ${host.path}`);
  assert.deepEqual([outcomes.Unix, outcomes["Unix by an abstract name"], outcomes.TCP], ["ok", "ok", "ECONNREFUSED"]);
});

Deno.test("if the supervisor dies its calls fail, no command can take its place, and another follows", {
  ignore,
}, async () => {
  const script = `import ctypes, os, platform, socket
from common import *
outcome(lambda: os.chmod("fatal", 0))
allow = (ctypes.c_uint64 * 1)(0x7fff0000 << 32 | 6)
program = (ctypes.c_uint64 * 2)(1, ctypes.addressof(allow))
seccomp = 317 if platform.machine() == "x86_64" else 277
report({
    "socket": socket.socket,
    "chmod": lambda: os.chmod(os.environ["HOME"], 0o777),
    "listener": lambda: checked(libc.syscall(seccomp, 1, 8, program)),
})`;
  using _workers = watchWorkers(`const spell = String.fromCharCode;
    String.fromCharCode = (...codes) => { if (spell(...codes) === "fatal") throw new Error("fault"); return spell(...codes); }`);
  await using scene = await supervised("", { files: { "wait.py": script } });
  const running = json(scene, `PYTHONPATH='${fileURLToPath(new URL("probes", import.meta.url))}' python3 wait.py`);
  assert.deepEqual(await running, { socket: "ENOSYS", chmod: "ENOSYS", listener: "EBUSY" });
  assert.match(scene.warnings.join(), /supervisor failed/);
  assert.equal((await scene.run("chmod 600 wait.py")).exitCode, 0);
});

Deno.test(
  "a supervisor that cannot start leaves the network off, and the gaps say what is lost",
  { ignore },
  async () => {
    using _workers = watchWorkers(`throw new Error("fault")`);
    await using scene = await supervised("");
    assert.match((await scene.run("python3 -c 'import socket; socket.socket()'")).stderr, /Network is unreachable/);
    assert.match(scene.warnings[0], /without its seccomp supervisor.*fault/);
    const { network, gaps } = await scene.sandbox.enforcement();
    assert.deepEqual([network, gaps.some((gap) => /can change the mode/.test(gap))], ["off", true]);
  },
);

Deno.test("file tools and our own programs start no supervisor, and a closed one leaves no listener", {
  ignore,
}, async () => {
  const listeners = () => outside(`ls -l /proc/${Deno.pid}/fd | grep -c 'seccomp notify' || true`, "/");
  using workers = watchWorkers();
  await using scene = await supervised("", { commands: "inspection" });
  scene.sandbox.warmUp();
  await scene.sandbox.files.writeBytes(scene.work.at("a"), Uint8Array.of(1));
  await using runner = scene.sandbox.programRunner();
  assert.equal((await runner.run({ argv: ["true"], cwd: "/" })).exitCode, 0);
  assert.equal(workers.supervisors.length, 0);

  await scene.sandbox.reconfigure({ mode: "workspace-write", commands: "allowed" });
  scene.sandbox.warmUp();
  await eventually(() => workers.supervisors.length === 1);
  await scene.run("true");
  assert.equal(workers.supervisors.length, 1);
  if (Deno.uid() === 0) assert.equal(await listeners(), "1\n");
  await scene.sandbox.close();
  if (Deno.uid() === 0) assert.equal(await listeners(), "0\n");
});

Deno.test("the table in /proc names the same listeners as sock_diag", { ignore: noSupervisor }, () => {
  using kernel = openKernel();
  using listener = Deno.listen({ hostname: "127.0.0.3", port: 0 });
  const { port } = listener.addr;
  const fromTable = readProcTable(kernel, 2).filter((found) => found.port === port);
  assert.deepEqual(fromTable.map(({ address }) => address), ["127.0.0.3"]);
  assert.deepEqual(askSockDiag(kernel, 2, port) ?? fromTable, fromTable);
});
