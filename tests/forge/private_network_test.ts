import assert from "node:assert/strict";
import { hasOpenssl, privateAuthority, PROXIED_HOST, testProxy } from "../net/support.ts";
import { TOKEN } from "./mock_forge.ts";
import { mockGithub } from "./mock_github.ts";
import { checkoutOf } from "./support.ts";

Deno.test("the API and git both take the proxy and trust a private CA", { ignore: !hasOpenssl }, async () => {
  await using github = await mockGithub();
  await using authority = await privateAuthority();
  await using proxy = await testProxy();
  const tls = { cert: await authority.read("server.pem"), key: await authority.read("server.key") };
  await using front = Deno.serve({ hostname: "127.0.0.1", port: 0, ...tls, onListen() {} }, async (request) => {
    const { pathname, search } = new URL(request.url);
    const { method, headers } = request;
    return fetch(github.origin + pathname + search, { method, headers, body: request.body && await request.bytes() });
  });
  await using site = await checkoutOf(github.cloneUrl, { GH_TOKEN: TOKEN, HTTPS_PROXY: `http://${proxy.address}` });
  const folder = await site.change({ "b.txt": "b\n" });
  const args = ["--api-url", `https://${PROXIED_HOST}:${front.addr.port}/api/v3`, "--repo", "owner/repo"];

  await site.refused([folder, "--as", "pull-request", ...args], 1, /Its certificate is not trusted/);
  const env = { NODE_EXTRA_CA_CERTS: authority.at("ca.pem") };
  const { branch, commit } = await site.publish(folder, "pull-request", args, { env });
  assert.equal(await github.tip(branch), commit);
});
