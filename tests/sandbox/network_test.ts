import assert from "node:assert/strict";
import { startServer } from "../../src/sandbox/host/connections.ts";
import { allowsHost, serveProxy } from "../../src/sandbox/host/proxy.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { lacks, noLandlock, noNamespace, noSupervisor, sandboxed } from "./support.ts";

import { listServices } from "../../src/sandbox/plan/host_list.ts";

const serve = (handler) => Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handler);

Deno.test("a host list matches whole names, ports and subdomains", () => {
  const hosts = ["Registry.example", "db.example:5432", "*.cdn.example", "[::1]:80"];
  const allowed = ["registry.example:8443", "db.example:5432", "a.b.cdn.example", "[::1]"];
  const refused = ["registry.example.evil.test", "xregistry.example", "db.example", "cdn.example", "xcdn.example"];
  assert.deepEqual([...allowed, ...refused].filter((host) => allowsHost(hosts, new URL(`http://${host}`))), allowed);
});

Deno.test("each entry with a port is a service, at the address where commands will look for it", () => {
  const hosts = ["localhost:5432", "127.0.0.1:5432", "[::1]:1", "Redis:6379", "db:1", "db:2", "10.0.0.9:22"];
  const notServices = ["registry.test", "registry.test:443", "*.cdn.test:8080", "db:99999", "no host:1"];
  const services = listServices(
    [...hosts, ...notServices],
    "# 10.0.0.1 db\r\n::2 redis\r\n172.17.0.3\tcache REDIS\r\n",
  );
  assert.deepEqual(services.map(({ address, port }) => `${address} ${port}`), [
    ...["127.0.0.1 5432", "::1 1", "172.17.0.3 6379"],
    ...["127.77.0.5 1", "127.77.0.5 2", "10.0.0.9 22"],
  ]);
});

const WAYS = [
  { way: "in a namespace", ignore: noNamespace, env: {} },
  { way: "under the supervisor", ignore: noSupervisor, env: { AGENTAO_KERNEL_SANDBOX: "no-namespaces" } },
];

for (const { way, ignore, env } of WAYS) {
  Deno.test(`a host list opens those hosts and no other, ${way}`, { ignore: ignore || lacks("curl") }, async () => {
    await using listed = serve(async (request) => new Response(`${request.method} ${await request.text()}`));
    await using unlisted = serve(() => new Response("reached"));
    const [open, closed] = [listed, unlisted].map(({ addr }) => `127.0.0.1:${addr.port}`);
    await using scene = await sandboxed({ settings: { network: [open] }, env });
    const { stdout } = await scene.run(`for how in "--noproxy x" "--noproxy x --proxytunnel" "--noproxy 127.0.0.1"; do
      for host in ${open} ${closed}; do curl -sf $how -d body $host || printf no; echo; done
    done`);
    assert.deepEqual(stdout.trim().split("\n"), ["POST body", "no", "POST body", "no", "POST body", "no"]);
    assert.deepEqual(scene.warnings, [
      `A command was refused a connection to ${closed}, which is not in sandbox.network.`,
    ]);
    assert.equal((await scene.sandbox.enforcement()).network, "hosts");
  });
}

Deno.test("a command that ends the namespace's helper does not end the sandbox", { ignore: noNamespace }, async () => {
  await using scene = await sandboxed({ settings: { network: ["listed.test"] } });
  // The helper is the only process whose command line names this sandbox's private folder.
  const find = 'grep -la "${TMPDIR%/tmp}/[0-9a-f]*.sock" /proc/[0-9]*/cmdline | cut -d/ -f3';
  await scene.work.write({ "find.sh": find });
  const helper = (await scene.run("sh find.sh")).stdout.trim();
  assert.match(helper, /^\d+$/);
  await scene.run(`kill ${helper}; while [ -e /proc/${helper} ]; do sleep 0.01; done`);
  assert.match((await scene.run("sh find.sh")).stdout.trim(), /^\d+$/);
  assert.equal((await scene.sandbox.enforcement()).network, "hosts");
});

Deno.test(
  "with no namespace and no supervisor a host list opens nothing, and says so",
  { ignore: noLandlock },
  async () => {
    await using server = serve(() => new Response("reached"));
    const settings = { network: [`127.0.0.1:${server.addr.port}`] };
    await using scene = await sandboxed({ settings, env: { AGENTAO_KERNEL_SANDBOX: "no-namespaces,no-supervisor" } });
    assert.match((await scene.run(`: >/dev/tcp/127.0.0.1/${server.addr.port}`)).stderr, /Network is unreachable/);
    const { network, gaps } = await scene.sandbox.enforcement();
    assert.equal(network, "off");
    assert.ok(gaps.includes(scene.warnings[0]));
  },
);

Deno.test("an allowed request goes on through the operator's proxy, and nothing can follow it", async () => {
  const seen = [];
  await using upstream = serve(async (request) => {
    seen.push([request.url, request.headers.get("proxy-authorization"), await request.text()]);
    return new Response("relayed");
  });
  await using folder = await tempWorkspace();
  const environment = { HTTP_PROXY: `http://user:p%40ss@127.0.0.1:${upstream.addr.port}` };
  const listener = Deno.listen({ transport: "unix", path: folder.at("s") });
  const proxy = startServer(listener, serveProxy({ hosts: ["listed.test"], environment, warn: assert.fail }));
  async function post(framing) {
    const client = await Deno.connect({ transport: "unix", path: folder.at("s") });
    await client.write(new TextEncoder().encode(
      `POST http://listed.test/a HTTP/1.1\r\nHost: other.test\r\n${framing}\r\n\r\nhi` +
        "GET http://other.test/ HTTP/1.1\r\nHost: other.test\r\n\r\n",
    ));
    return await new Response(client.readable).text();
  }
  assert.match(await post("Content-Length: 2"), /relayed/);
  for (const second of ["Content-Length: 2", "Transfer-Encoding: chunked"]) {
    assert.match(await post(`Content-Length: 99\r\n${second}`), /^HTTP\/1.1 411/);
  }
  await proxy.close();
  assert.deepEqual(seen, [["http://listed.test/a", `Basic ${btoa("user:p@ss")}`, "hi"]]);
});

Deno.test(
  "a change of mode does not deadlock with a cell that fails to get its namespace",
  { ignore: noNamespace },
  async () => {
    // The proxy's Unix socket cannot have so long a path.
    const name = "t".repeat(120);
    await using temp = await tempWorkspace({ [`${name}/`]: "" });
    await using scene = await sandboxed({ settings: { network: ["listed.test"] }, env: { TMPDIR: temp.at(name) } });
    scene.sandbox.warmUp();
    await scene.sandbox.reconfigure({ mode: "read-only", commands: "allowed" });
    assert.match(scene.warnings.join(), /a network namespace could not be set up/);
    assert.equal((await scene.run("echo on")).stdout, "on\n");
  },
);
