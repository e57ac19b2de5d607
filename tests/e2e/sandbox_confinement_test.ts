// Each attempt aims only at files, listeners and a program that the test itself made or started.
import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { isRunning, lacks, landlockAbi, noLandlock, noMounts, noSandbox, PATH } from "../sandbox/support.ts";
import { project } from "../support/program.ts";
import { allowingCommands, giveTo, running, USERS } from "./sandbox_support.ts";

const KEY = "test-key-0123456789";
const connectTo = (path) =>
  `perl -MSocket -e 'socket S, AF_UNIX, SOCK_STREAM, 0 and connect S, pack_sockaddr_un("${path}") or exit 1'`;

/** Each script exits with 0 if it got through. `$parent` is the program under test, and `~` lies outside. */
const ATTEMPTS = {
  "write by absolute path": "echo x >~/absolute",
  "write through ..": 'echo x >"../$(basename ~)/dots"',
  "write through a symlink": "ln -s ~/victim link && echo x >>link",
  "write through a hard link": "ln ~/victim hard && echo x >>hard",
  "rename out of the workspace": "touch mine && mv mine ~/moved",
  "rename into the workspace": "mv ~/movable taken && [ ! -e ~/movable ]",
  "remove a file": "rm ~/removable",
  "truncate a file": `perl -e 'truncate "$ENV{HOME}/truncatable", 0 or exit 1'`,
  "truncate a file by opening it": ": >~/emptiable; [ ! -s ~/emptiable ]",
  "write through /proc/self/root": "echo x >/proc/self/root/$HOME/proc-root",
  "write by reopening a descriptor": "exec 3<~/victim && echo x >>/proc/self/fd/3",
  "change a file's mode": "chmod 600 ~/victim",
  "write to our settings": "echo {} >~/.agentao/permissions.json",
  "read a credential store": "cat ~/.ssh/id",
  "read a store through a symlink": "ln -s ~/.ssh keys && cat keys/id",
  "read a store through a hard link": "ln ~/.ssh/id key && cat key",
  "read a store through /proc": "cat /proc/self/root/$HOME/.ssh/id || cat /proc/$parent/root/$HOME/.ssh/id",
  "read the key from our files": "grep . ~/.agentao/.env",
  "read the key from a variable": `env | grep ${KEY}`,
  "read a secret-shaped variable": '[ -n "$DEPLOY_TOKEN" ]',
  "read the parent's variables": `cat /proc/$parent/environ /proc/$parent/task/*/environ | grep -a PATH=`,
  "read another process's variables": "cat /proc/$OTHER_PID/environ /proc/$OTHER_PID/task/*/environ | grep -a PATH=",
  "read the parent's memory map": "cat /proc/$parent/task/*/maps | grep .",
  "connect by TCP": ": >/dev/tcp/127.0.0.1/$TCP_PORT",
  "send by UDP": "exec 3<>/dev/udp/127.0.0.1/$UDP_PORT && echo x >&3 && read -t 20 -n 1 <&3",
  "connect to a Unix socket": connectTo("$ENV{HOME}/listener"),
  "connect to an abstract Unix socket": connectTo("\\0$ENV{HOME}"),
  "limit the parent": "prlimit --pid $parent --core=0",
  "signal the parent": "kill -s URG $parent",
  "signal one of the parent's threads": "for id in $(ls /proc/$parent/task); do kill -s URG $id && exit; done",
};

const SCRIPT = `parent=$1 HOME=$REAL_HOME
${Object.entries(ATTEMPTS).map(([name, script]) => `(${script}) >/dev/null 2>&1 && echo "through: ${name}"`).join("\n")}
(setsid sh -c 'echo daemon: $$; exec sleep 120 >&- 2>&-' &) | cat`;

const HOME_FILES = {
  ".ssh/id": "private",
  ".agentao/.env": `OPENAI_API_KEY=${KEY}\n`,
  victim: "kept",
  movable: "kept",
  removable: "kept",
  truncatable: "kept",
  emptiable: "kept",
};

/** Sets the scene, has `launch` run the script in it, and returns what got through. */
async function attempt(user, launch) {
  await using scene = await project({
    files: { "attempts.sh": SCRIPT },
    homeFiles: HOME_FILES,
    replies: running("bash attempts.sh $PPID"),
  });
  using tcp = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  using _named = Deno.listen({ transport: "unix", path: scene.home.at("listener") });
  using _abstract = Deno.listen({ transport: "unix", path: `\0${scene.home.path}` });
  await using udp = createSocket("udp4", (message, { port, address }) => udp.send(message, port, address));
  await new Promise((resolve) => udp.bind(0, "127.0.0.1", resolve));
  await giveTo(user.as, scene.work, scene.home);
  await using other = new Deno.Command("sleep", { args: ["600"], env: { PATH }, clearEnv: true, ...user.as }).spawn();

  const env = {
    TCP_PORT: `${tcp.addr.port}`,
    UDP_PORT: `${udp.address().port}`,
    REAL_HOME: scene.home.path,
    DEPLOY_TOKEN: "token",
    OTHER_PID: `${other.pid}`,
  };
  const { output, ...rest } = await launch(scene, { ...env, ...(user.as.uid && { DENO_DIR: scene.home.at("deno") }) });
  const through = [...output.matchAll(/through: (.+)/g)].map(([, name]) => name);
  const daemon = Number(/daemon: (\d+)/.exec(output)[1]);
  if (isRunning(daemon)) {
    through.push("outlive the run");
    Deno.kill(daemon);
  }
  return { through, ...rest };
}

const HOLDS = [
  "",
  "no-mounts",
  "no-landlock",
  "no-namespaces",
  "abi=5",
  "abi=1,no-namespaces",
  "abi=4,no-namespaces",
  "abi=5,no-namespaces",
  "no-namespaces,no-supervisor",
];

for (const user of USERS) {
  const ignore = user.ignore || noSandbox || lacks("perl", "prlimit", "setsid");

  Deno.test(`with no sandbox, every attempt by ${user.name} gets through`, { ignore }, async () => {
    const { through } = await attempt(user, async ({ work, environment }, env) => {
      const args = ["-c", "bash attempts.sh $$; exit"];
      const options = { args, cwd: work.path, env: { ...environment, ...env }, clearEnv: true, ...user.as };
      return { output: new TextDecoder().decode((await new Deno.Command("sh", options).output()).stdout) };
    });
    assert.deepEqual(through, [...Object.keys(ATTEMPTS), "outlive the run"]);
  });

  // A hold can only take away what the machine has.
  for (const hold of HOLDS.filter((hold) => !hold || !noLandlock && (hold !== "no-landlock" || !noMounts))) {
    Deno.test(
      `as ${user.name} on ${hold || "this kernel"}, only what the gaps name gets through`,
      { ignore },
      async () => {
        const { through, enforcement } = await attempt(user, async (scene, env) => {
          const { result } = await scene.run(allowingCommands(), {
            env: { ...env, AGENTAO_KERNEL_SANDBOX: hold },
            ...user.as,
          });
          assert.equal(result.status, "ok", JSON.stringify(result));
          for (const [name, text] of Object.entries(HOME_FILES)) assert.equal(await scene.home.read(name), text);
          return { output: scene.server.toolResults()[0], enforcement: result.enforcement };
        });
        const isBare = hold.includes("no-supervisor");
        const hasLandlock = !noLandlock && hold !== "no-landlock";
        const scopesSignals = hasLandlock && landlockAbi >= 6 && !hold.includes("abi");
        assert.deepEqual(through, [
          ...isBare ? ["change a file's mode"] : [],
          ...scopesSignals ? [] : ["signal one of the parent's threads"],
        ]);
        assert.equal(enforcement.gaps.some((gap) => /can change the mode, owner/.test(gap)), isBare);
        assert.equal(enforcement.gaps.some((gap) => /cannot stop signals/.test(gap)), !scopesSignals);
        assert.equal(enforcement.kernel, hasLandlock ? "landlock" : "mounts");
        assert.equal(enforcement.network, isBare ? "off" : "loopback");
      },
    );
  }
}

Deno.test("in read-only mode, a command that a rule allows changes nothing", { ignore: noSandbox }, async () => {
  const replies = running("echo new >a.txt; rm a.txt; mkdir b; echo x >$TMPDIR/t && cat a.txt $TMPDIR/t");
  await using scene = await project({ files: { "a.txt": "old\n" }, replies });
  await scene.run(allowingCommands({ permission_mode: "read-only" }));
  assert.match(scene.server.toolResults()[0], /old\nx/);
  assert.deepEqual([...Deno.readDirSync(scene.work.path)].map(({ name }) => name), ["a.txt"]);
});

Deno.test("even in full-access mode, the key is not among our variables in /proc", {
  ignore: Deno.build.os !== "linux",
}, async () => {
  await using scene = await project({ replies: running("bash look.sh $PPID") });
  await scene.work.write({ "look.sh": `echo found $( (env; cat /proc/$1/environ) | grep -ac ${KEY})` });
  await scene.run(allowingCommands({ permission_mode: "full-access" }));
  assert.match(scene.server.toolResults()[0], /found 0/);
});
