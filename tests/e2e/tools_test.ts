import assert from "node:assert/strict";
import { callTool, callTools, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";
import { html, redirect, site } from "../tools/web_support.ts";

Deno.test("the program finds, reads, edits and runs, and keeps secrets out of all of it", async () => {
  const key = "test-key-0123456789";
  await using app = await project({
    files: {
      ".gitignore": "dist/\n",
      ".env": "limit=hidden\n",
      "dist/settings.ini": "limit=0\n",
      "src/settings.ini": `\ufeffkey=${key}\r\nlimit=1\r\nend\r\n`,
    },
    replies: [
      callTools(
        callTool("glob", { pattern: "**/*.ini" }),
        callTool("search_file_content", { pattern: "^limit=\\w+$", regex: true }),
        callTool("read_file", { file_path: "src/settings.ini", limit: 1 }),
      ),
      callTool("write_file", { file_path: "src/settings.ini", content: "key=[REDACTED]\nlimit=2\nend\n" }),
      callTool("replace", { file_path: "src/settings.ini", old_text: "limit=1\nend", new_text: "limit=2\nend" }),
      callTool("run_shell_command", { command: "echo first; yes | head -c 9000000; exit 3" }),
      say("Done"),
    ],
  });
  const { code, stderr } = await app.run({
    prompt: "Raise the limit",
    permission_mode: "workspace-write",
    permissions: { allow: [{ tool: "run_shell_command" }] },
    sandbox: { required: false },
  });
  assert.equal(code, 0, stderr);

  const [found, matches, page, overwrite, edit, flood] = app.server.toolResults();
  assert.equal(found, "Found 1 file(s):\nsrc/settings.ini");
  assert.equal(matches, "Found 1 match(es):\nsrc/settings.ini:2:limit=1");
  assert.match(page, /1 \tkey=\[REDACTED\]\n/);
  assert.match(overwrite, /stands for a secret/);
  assert.match(edit, /^Replaced 1 .* at line 2\n1 \tkey=\[REDACTED\]\n2 \tlimit=2\n/);
  assert.match(flood, /STDOUT:\nfirst\n[^]*bytes of output were dropped[^]*Exit code: 3/);
  assert.ok(flood.length < 45_000);
  const saved = await Deno.readFile(app.work.at("src/settings.ini"));
  assert.deepEqual(saved, new TextEncoder().encode(`\ufeffkey=${key}\r\nlimit=2\r\nend\r\n`));
});

Deno.test("the program searches and fetches the web, and a deny rule holds for a redirect", async () => {
  await using web = site({
    "/search": () => Response.json({ results: [{ url: "https://example.com/", title: "Guide" }] }),
    "/guide": html("<h1>Guide</h1>"),
    "/moved": redirect("/private"),
  });
  await using app = await project({
    env: { SEARXNG_URL: web.url, AGENTAO_WEB_FETCH_ALLOW_CIDRS: "127.0.0.1" },
    replies: [
      callTool("web_search", { query: "guide" }),
      callTool("web_fetch", { url: `${web.url}/guide` }),
      callTool("web_fetch", { url: `${web.url}/moved` }),
      say("Done"),
    ],
  });
  const { code, stdout } = await app.run({
    prompt: "Find the guide",
    permission_mode: "full-access",
    permissions: { deny: [{ tool: "web_fetch", args: { url: "/private" } }] },
  });
  assert.equal(code, 0, stdout);

  const [results, page, moved] = app.server.toolResults();
  assert.equal(results, "Search results for: guide\n\n1. Guide\n   URL: https://example.com/");
  assert.equal(page, `URL: ${web.url}/guide\nStatus: 200\n\n# Guide`);
  assert.match(moved, /private, which the permission rules refuse/);
  assert.deepEqual(web.requests.map(({ url }) => new URL(url).pathname), ["/search", "/guide", "/moved"]);
});

Deno.test("a GPT model's patch is tracked and checked, in a first request of under 6 kB", async () => {
  const lines = ["*** Update File: a.toml", "*** Move to: conf/b.toml", "-n = 1", "+n = two", "*** Delete File: old"];
  const command = ["apply_patch <<'EOF'", "*** Begin Patch", ...lines, "*** End Patch", "EOF"].join("\n");
  await using app = await project({
    files: { "a.toml": "n = 1\n", old: "old\n" },
    env: { OPENAI_MODEL: "gpt-5" },
    replies: [callTool("run_shell_command", { command }), say("Done")],
  });
  const spec = { prompt: "Tidy up", permission_mode: "workspace-write", sandbox: { required: false } };
  const { code, stderr } = await app.run(spec, { args: ["--patch", app.home.at("out.patch")] });
  assert.equal(code, 0, stderr);

  assert.match(app.server.toolResults()[0], /Moved a.toml to conf\/b.toml[^]*Deleted old\nWarning: .* valid TOML/);
  assert.match(await Deno.readTextFile(app.home.at("out.patch")), /a\/a.toml[^]*\+n = two[^]*-old/);
  const request = JSON.stringify(app.server.requests[0].body);
  assert.match(request, /"name":"apply_patch"/);
  assert.ok(request.length < 6000, `${request.length} bytes`);
});
