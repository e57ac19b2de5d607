import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { readContent } from "../../src/tools/web/page.ts";
import { pinnedRoute } from "../../src/tools/web/pinned_route.ts";
import { tempWorkspace } from "../support/workspace.ts";
import { bytes, toolbox } from "./support.ts";
import { html, redirect, site, typed } from "./web_support.ts";

// A label of 64 characters fits in no DNS query. So none is sent, although Deno looks up even a proxied name, and a
// page that arrives has come from the address that was checked.
const [DOCS, OTHER] = ["docs", "other"].map((name) => `${name.padEnd(64, "x")}.test`);
const local = { resolve: () => Promise.resolve(["127.0.0.1"]), allowedNetworks: ["127.0.0.1"] };
const at = (server, path, host = DOCS) => `http://${host}:${server.port}${path}`;
const fetchUrl = (url, args, overrides) => toolbox({ web: local, ...overrides }).call("web_fetch", { url, ...args });
const body = async (...args) => (await fetchUrl(...args)).split("\n\n").slice(1).join("\n\n");

Deno.test("a page comes as Markdown with whole links, or raw", async () => {
  const page = "<nav>Menu</nav><h1>Guide</h1><script>track()</script><p>See <a href='../api.html'>the API</a>.</p>" +
    `<p>${"word ".repeat(50)}end</p><footer>Legal</footer>`;
  await using server = site({ "/docs/v1/guide": html(page) });
  const url = at(server, "/docs/v1/guide");
  assert.equal(
    await fetchUrl(url),
    `URL: ${url}\nStatus: 200\n\n# Guide\n\nSee [the API](${at(server, "/docs/api.html")}).\n\n${
      "word ".repeat(50)
    }end`,
  );
  assert.equal(await body(url, { extract_text: false }), page);
  assert.equal(server.requests[0].url, url);
});

Deno.test("a page is read in the character set that it or its server declares", async () => {
  await using server = site({
    "/header": () => new Response(bytes("caf", [0xe9]), typed("text/plain; charset=ISO-8859-1")),
    "/meta": html(bytes('<meta charset="gbk"><p>', [0xd6, 0xd0, 0xce, 0xc4])),
    "/unknown": () => new Response(bytes("é"), typed("text/plain; charset=nonsense")),
  });
  assert.deepEqual(await Promise.all(["/header", "/meta", "/unknown"].map((path) => body(at(server, path)))), [
    "café",
    "中文",
    "é",
  ]);
});

Deno.test("the pages of a long text add up to it, each within the limit", async () => {
  const text = "some words 😀 ".repeat(500);
  await using server = site({ "/": () => new Response(text) });
  let joined = "";
  for (let offset = 0; offset >= 0;) {
    const result = await fetchUrl(at(server, "/"), { offset }, { maxResultChars: 2000 });
    assert.ok(result.length <= 2000 && result.isWellFormed());
    joined += result.split("\n\n")[1];
    offset = Number(/Continue with offset=(\d+)/.exec(result)?.[1]);
  }
  assert.equal(joined, text);
});

Deno.test("a body is cut at the limit after unpacking", async () => {
  const packed = gzipSync(new Uint8Array(30_000_000).fill(97));
  await using server = site({ "/": () => new Response(packed, typed("text/plain", { "content-encoding": "gzip" })) });
  assert.equal(
    await body(at(server, "/"), { offset: 5242877 }),
    "aaa\n\n[Only the first 5242880 bytes were downloaded.]",
  );
});

Deno.test("errors, files that are not text and endless redirects are failures", async () => {
  await using server = site({
    "/a.pdf": () => new Response("%PDF", typed("application/pdf")),
    "/loop": redirect("/loop"),
  });
  await assert.rejects(fetchUrl(at(server, "/gone")), {
    message: `HTTP 404 from ${at(server, "/gone")}\n# No such page`,
  });
  await assert.rejects(fetchUrl(at(server, "/a.pdf")), /\(application\/pdf\) is not text/);
  await assert.rejects(fetchUrl(at(server, "/loop")), /redirects more than 20 times/);
  await assert.rejects(fetchUrl("docs.test/page"), /Give a whole URL/);
});

Deno.test("a private address gets no connection, by name, by number or through a redirect", async () => {
  await using inner = site({ "/": html("private") });
  await using outer = site({ "/": redirect(at(inner, "/", "localhost")) });
  const web = { resolve: local.resolve };
  await assert.rejects(fetchUrl(at(inner, "/"), {}, { web }), /127.0.0.1 is not a public address \(loopback\)/);
  await assert.rejects(fetchUrl(at(inner, "/", "0x7f.1"), {}, { web }), /not a public address/);
  await assert.rejects(fetchUrl(at(outer, "/")), /localhost is a local name/);
  await assert.rejects(
    fetchUrl(at(inner, "/"), {}, { web: { resolve: () => Promise.reject(new Error()) } }),
    /does not resolve/,
  );
  assert.deepEqual(inner.requests, []);
});

Deno.test("every answer for every hop is checked", { ignore: Deno.build.os !== "linux" }, async () => {
  await using inner = site({ "/": html("private") }, { hostname: "127.0.0.2" });
  await using outer = site({ "/": redirect(at(inner, "/")) });
  const answers = [["127.0.0.1"], ["127.0.0.2"], ["127.0.0.1", "127.0.0.2"]];
  const web = { ...local, resolve: () => Promise.resolve(answers.shift()) };
  await assert.rejects(fetchUrl(at(outer, "/"), {}, { web }), /127.0.0.2 is not a public address/);
  await assert.rejects(fetchUrl(at(outer, "/"), {}, { web }), /127.0.0.2 is not a public address/);
  assert.deepEqual([outer.requests.length, inner.requests.length], [1, 0]);
});

Deno.test("the rules judge each redirect", async () => {
  await using target = site({ "/": html("arrived") });
  await using server = site({
    "/away": redirect(at(target, "/", OTHER)),
    "/near": redirect("/end"),
    "/end": html("end"),
  });
  const rules = (judge) => ({ wouldAllow: ({ url }) => Promise.resolve(judge(url)) });
  await assert.rejects(fetchUrl(at(server, "/away"), {}, rules(() => "deny")), /which the permission rules refuse/);
  await assert.rejects(fetchUrl(at(server, "/away"), {}, rules(() => "ask")), /otherx.* needs approval/);
  await assert.rejects(
    fetchUrl(at(server, "/near"), {}, rules((url) => url.endsWith("/near") ? "allow" : "ask")),
    /needs approval/,
  );
  assert.deepEqual(target.requests, []);
  assert.equal(await body(at(server, "/near"), {}, rules(() => "ask")), "end");
  assert.equal(await fetchUrl(at(server, "/away")), `URL: ${at(target, "/", OTHER)}\nStatus: 200\n\narrived`);
});

Deno.test("a proxy gets the request, after the same checks", async () => {
  await using proxy = site({ "/page": html("relayed") });
  const [url, environment] = [at(proxy, "/page"), { HTTP_PROXY: proxy.url }];
  await assert.rejects(fetchUrl(url, {}, { environment, web: { resolve: local.resolve } }), /not a public address/);
  assert.equal(await body(url, {}, { environment, web: { resolve: () => Promise.resolve([]) } }), "relayed");
  assert.deepEqual(proxy.requests.map((request) => request.url), [url]);
});

Deno.test("cancelling ends a fetch that waits", async () => {
  const cancel = new AbortController();
  const release = Promise.withResolvers();
  await using server = site({ "/": () => (cancel.abort(new Error("stop")), release.promise) });
  await assert.rejects(fetchUrl(at(server, "/"), {}, { signal: cancel.signal }), /stop/);
  release.resolve(new Response());
});

const openssl = (cwd, args) => new Deno.Command("openssl", { cwd, args: args.split(" ") }).output();
const hasOpenssl = await Promise.try(openssl, undefined, "version").then(() => true, () => false);

Deno.test("over a pinned route the certificate has to fit the URL's name", { ignore: !hasOpenssl }, async () => {
  await using keys = await tempWorkspace();
  async function fetchWithCertificateFor(name) {
    await openssl(
      keys.path,
      "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test " +
        `-addext subjectAltName=${name} -addext basicConstraints=critical,CA:FALSE`,
    );
    const [cert, key] = [await keys.read("cert.pem"), await keys.read("key.pem")];
    await using server = site({ "/": html("secure") }, { cert, key });
    const route = await pinnedRoute(["127.0.0.1"], server.port, new AbortController().signal);
    using client = Deno.createHttpClient({ caCerts: [cert], proxy: { url: route.proxy } });
    const response = fetch(`https://localhost:${server.port}/`, { client });
    return await response.then((response) => response.text()).finally(route.close);
  }
  assert.equal(await fetchWithCertificateFor("DNS:localhost"), "secure");
  await assert.rejects(
    fetchWithCertificateFor("IP:127.0.0.1"),
    (error) => /not valid for name/.test(error.cause ?? error),
  );
});

Deno.test("the fallback reads a public page that failed, and never hears of another", async () => {
  await using reader = site({ "/https://docs.test/app": () => new Response("rendered") });
  const settings = { options: { fallback: { name: "jina", apiKey: "key", url: reader.url } }, environment: {} };
  const read = (isPublic, reply) =>
    readContent(
      { url: new URL("https://docs.test/app"), isPublic, reply },
      true,
      settings,
      new AbortController().signal,
    );
  await assert.rejects(read(false, new Error("down")), /down/);
  assert.deepEqual(reader.requests, []);
  const shell = { status: 200, headers: new Headers(), body: bytes("<html><script src=app.js></script>") };
  for (const reply of [new Error("down"), shell]) assert.equal((await read(true, reply)).text, "rendered");
  assert.equal(reader.requests[0].headers.authorization, "Bearer key");
});

Deno.test("the setting that would allow a private address is told to the operator alone", async () => {
  await using server = site({});
  const events = [];
  const refused = fetchUrl(at(server, "/", "127.0.0.1"), {}, { web: {}, emit: (event) => events.push(event) });
  await assert.rejects(refused, ({ message }) => /^Refused/.test(message) && !message.includes("AGENTAO_"));
  assert.match(events[0].message, /AGENTAO_WEB_FETCH_ALLOW_CIDRS/);
});
