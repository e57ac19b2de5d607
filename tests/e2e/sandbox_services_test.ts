import assert from "node:assert/strict";
import { createServer } from "node:net";
import { lacks, noNamespace, noSupervisor, outside } from "../sandbox/support.ts";
import { project, root } from "../support/program.ts";
import { allowingCommands, giveTo, isRoot, running, USERS } from "./sandbox_support.ts";

const PROJECT_TEST = `
const { test } = require("node:test"), assert = require("node:assert"), { once } = require("node:events");
const query = async (port) => {
  const connection = require("node:net").connect(port, "127.0.0.1").end("select 1");
  return String(await once(connection, "data"));
};
test("the server answers from the database", async (t) => {
  const server = require("node:http").createServer(async (_, reply) => reply.end(await query(process.env.DB_PORT)));
  t.after(() => (server.closeAllConnections(), server.close()));
  await once(server.listen(0), "listening");
  const reply = await fetch("http://localhost:" + server.address().port);
  assert.equal(await reply.text(), require("expected"));
});
test("another port of the host is closed", () => assert.rejects(query(process.env.OTHER_PORT), /ECONNREFUSED/));`;

/** It answers only when the client has closed its side, which a relay must pass on. */
async function database() {
  const server = createServer({ allowHalfOpen: true }, (connection) => {
    let query = "";
    connection.on("data", (part) => query += part).on("end", () => connection.end(`rows of ${query}`));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return { port: server.address().port, [Symbol.asyncDispose]: () => new Promise((done) => server.close(done)) };
}

/** The operator's proxy, behind which a registry has one package. So no name is ever looked up. */
function registryBehindProxy(tarball) {
  const version = { name: "expected", version: "1.0.0", dist: { tarball: "http://registry.test/expected.tgz" } };
  return Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    if (url === version.dist.tarball) return new Response(tarball);
    return Response.json({ name: "expected", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } });
  });
}

const WAYS = [
  { way: "in a namespace", hold: "", isMissing: noNamespace },
  // In a container nothing has to be held back, and the gaps are then the real ones.
  { way: "under the supervisor", hold: noNamespace ? "" : "no-namespaces", isMissing: noSupervisor },
];

for (const user of USERS) {
  for (const { way, hold, isMissing } of WAYS) {
    const ignore = user.ignore || isMissing || lacks("node", "npm");
    Deno.test(`for ${user.name} ${way}, a Node project installs, serves and queries`, { ignore }, async () => {
      await using scene = await project({
        files: {
          "package.json": JSON.stringify({ dependencies: { expected: "1" }, scripts: { test: "node --test" } }),
          ".npmrc": "registry=http://registry.test/\naudit=false\nupdate-notifier=false\n",
          "server.test.js": PROJECT_TEST,
        },
        homeFiles: {
          "package/package.json": '{ "name": "expected", "version": "1.0.0" }',
          "package/index.js": 'module.exports = "rows of select 1";',
        },
        replies: running("npm install && npm test"),
      });
      await outside("tar czf expected.tgz package", scene.home.path);
      await using proxy = registryBehindProxy(await Deno.readFile(scene.home.at("expected.tgz")));
      await using listed = await database();
      await using other = await database();
      await giveTo(user.as, scene.work, scene.home);

      const sandbox = { network: ["registry.test", `127.0.0.1:${listed.port}`] };
      const env = {
        AGENTAO_KERNEL_SANDBOX: hold,
        HTTP_PROXY: `http://127.0.0.1:${proxy.addr.port}`,
        NO_PROXY: "127.0.0.1",
        DB_PORT: `${listed.port}`,
        OTHER_PORT: `${other.port}`,
      };
      const { result } = await scene.run(allowingCommands({ sandbox }), { env, ...user.as });
      assert.equal(result.status, "ok", JSON.stringify(result));
      assert.match(scene.server.toolResults()[0], /pass 2\b[^]*fail 0\b/);
      assert.equal(result.enforcement.network, "hosts");
      // What depends on the age of Landlock, or on this test, could not have been closed.
      assert.deepEqual(result.enforcement.gaps.filter((gap) => !/^(Landlock ABI|AGENTAO_KERNEL)/.test(gap)), []);
    });
  }
}

Deno.test("a host list that cannot be opened fails before the first request", { ignore: noSupervisor }, async () => {
  await using scene = await project({ replies: running("true") });
  const options = { env: { AGENTAO_KERNEL_SANDBOX: "no-namespaces,no-supervisor" } };
  const { result } = await scene.run(allowingCommands({ sandbox: { network: ["registry.test"] } }), options);
  assert.deepEqual([result.error.type, scene.server.requests.length], ["sandbox_unavailable", 0]);
  assert.match(result.error.message, /host list in sandbox.network/);

  const lenient = allowingCommands({ sandbox: { network: ["registry.test"], required: false } });
  assert.equal((await scene.run(lenient, options)).result.enforcement.network, "off");
});

/** Gives a process a network, a hosts file and a resolver of its own, with a service at the address of `cache`. */
const OWN_NETWORK = `ip link set lo up && ip address add 10.9.9.9/32 dev lo
mount --bind ~/hosts /etc/hosts && mount --bind ~/resolv.conf /etc/resolv.conf && exec "$@"`;

for (const { way, hold, isMissing } of WAYS) {
  const ignore = isMissing || noNamespace || !isRoot || lacks("unshare", "ip", "getent");
  Deno.test(`${way}, a listed service is found by its name, and no other name is`, { ignore }, async () => {
    const script = `
      import { sandboxed } from "${new URL("../sandbox/support.ts", import.meta.url)}";
      const service = Deno.listen({ hostname: "10.9.9.9", port: 5432 });
      service.accept().then((client) => new Blob(["rows"]).stream().pipeTo(client.writable));
      await using scene = await sandboxed({ settings: { network: ["cache:5432", "db:5432"] } });
      const { stdout } = await scene.run(
        "getent ahosts db | grep -c STREAM; getent ahosts other || echo unknown; : </dev/tcp/cache/5433 || cat </dev/tcp/cache/5432",
      );
      console.log(stdout);`;
    await using scene = await project({
      homeFiles: { hosts: "10.9.9.9 cache\n", "resolv.conf": "nameserver 10.9.9.53\n", "main.js": script },
    });
    const deno = [Deno.execPath(), "run", "-A", "--no-check", "--config", `${root}deno.json`, scene.home.at("main.js")];
    const command = ["unshare", "--net", "--mount", "sh", "-ec", OWN_NETWORK, "sh", ...deno];
    const { stdout, stderr } = await scene.agentao([], { command, env: { AGENTAO_KERNEL_SANDBOX: hold } });
    assert.equal(stdout, "1\nunknown\nrows\n", stderr);
  });
}
