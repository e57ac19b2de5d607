import assert from "node:assert/strict";
import * as fc from "fast-check";
import { marked } from "npm:marked@18.0.11";
import { visibleText } from "../../src/forge/event/visible_text.ts";
import { inertLine, inertMarkdown } from "../../src/forge/publish/inert.ts";
import { splitAnswer } from "../../src/forge/publish/run_text.ts";
import { findTarget } from "../../src/forge/target.ts";

/** Shows each zero-width space as a dot. */
const inert = (text) => inertMarkdown(text, 10_000).replaceAll("\u200b", "·");

Deno.test("a model's ordinary Markdown is kept as it is", () => {
  const text = "# Title\n\n**Fix** 3 bugs, see #4 and [docs](https://a.example/b), a@b.example, 1 < 2.\n\n" +
    "| a | b |\n| - | - |\n\n/usr/bin/env is `fine`\n\n```py\n@cache\n// x\nclose(3) <T> ![a](b) resolve(n-1)\n```";
  assert.equal(inert(text), text);
});

Deno.test("mentions, images, HTML, closing keywords and commands are broken", () => {
  const cases = [
    "@·all _@·team/a_ `@·x` &·#64;a &·commat;a",
    "!·[a](b) !·[a][b] [·[a.png]] <·img src=a> <·!-- agentao:1 comment a -->",
    "F·ixes #1, c·loses: a/b#2, r·esolved https://a.example/b/issues/3, **f·ix** GH-4, i·mplements issue #5",
    "f·ixes\n[#6](a)",
    "/·close\n  /·assign me\n/·lgtm",
    "[·skip ci]",
    "```\n/·merge\nf·ixes #1\n```",
    "> `·``suggestion\n> a",
    "$·$\n>·>>",
  ];
  for (const expected of cases) assert.equal(inert(expected.replaceAll("·", "")), expected);
  assert.equal(inert("a\r\n~~~suggestion\r\nb"), "a\n\n```\nb\n```");
  assert.equal(inert("a\r/close"), "a\\x0d/close");
  assert.equal(inertLine("@a\nfixes #1", 100), "@\u200ba f\u200bixes #1");
});

Deno.test("whatever the text, it fits its limit, leaves no block open, and renders no image, HTML or mention", () => {
  const pieces = ["```", "````", "~~~", "`", "\n", "\n\n", "    ", "> ", "- ", "|", "\\", "[", "](", ")", "a", " "];
  const text = fc.array(fc.constantFrom(...pieces, "@user", "![a](b)", "<img src=a>", "<!--", "&#64;user"), {
    size: "large",
  });
  fc.assert(
    fc.property(text, fc.integer({ min: 0, max: 400 }), (parts, maxChars) => {
      const markdown = inertMarkdown(parts.join(""), maxChars);
      assert.ok(markdown.length <= maxChars);
      const html = marked.parse(`${markdown}\n\nEnd`);
      assert.doesNotMatch(html.replace(/<pre>[\s\S]*?<\/pre>/g, ""), /<img|<!--|(?<![a-z])@user/);
      assert.ok(html.endsWith("<p>End</p>\n"));
    }),
    { numRuns: 500 },
  );
});

Deno.test("the title is the answer's first line, without its markup", () => {
  const split = (final_text) => splitAnswer({ final_text, changes: [{}, {}] });
  assert.deepEqual(split("\n## Add a thing\r\nMore"), { title: "Add a thing", rest: "More" });
  assert.deepEqual(split("```\ncode\n```"), { title: "Change 2 files", rest: "```\ncode\n```" });
  assert.deepEqual(split("a".repeat(300)), { title: `${"a".repeat(199)}…`, rest: "a".repeat(300) });
});

Deno.test("an event's text loses what the forge's page does not show, and nothing else", () => {
  const hidden = [
    "<!-- EVIL\n```\nEVIL\n```\n-->",
    "<!-- EVIL",
    '<img alt="> EVIL" src=a> <b EVIL>',
    "![EVIL](a.png) [](EVIL) [a](b 'EVIL')",
    "[//]: # (EVIL)",
    "<style>EVIL</style><?EVIL?><![CDATA[EVIL]]>",
    '<div>\n```\n<a title="EVIL">\n```',
    "```js EVIL\na\n```",
  ];
  for (const text of hidden) assert.doesNotMatch(visibleText(`Shown\n\n${text}`, 1000), /EVIL/, text);
  assert.equal(visibleText("a\u{e0045}\u{e0056}\u200b\u202e\ufe00\ufe01\ufe02b", 1000), "ab");

  const plain = 'The `<title>` and `<!--` of a Vec<T> 👩‍💻, [docs](a)\n\n```html\n<a href="b">c</a>\n```\n\nEnd';
  assert.equal(visibleText(plain, 1000), plain);
  assert.equal(visibleText("word ".repeat(100_000), 1000).length <= 1000, true);
});

Deno.test("the target comes from the flags, then the CI, and a token goes only to its own kind of forge", () => {
  const place = (flags, environment) => {
    const { forge, apiUrl, gitUrl, tokenVariable } = findTarget(flags, environment);
    return [forge, apiUrl, gitUrl, tokenVariable].join(" ");
  };
  const actions = { GITHUB_ACTIONS: "true", GITHUB_REPOSITORY: "a/b", GITHUB_TOKEN: "token\n" };
  const at = (GITHUB_API_URL, flags = {}) => place(flags, { ...actions, GITHUB_API_URL });
  assert.equal(at("https://api.github.com"), "github https://api.github.com https://github.com/a/b.git GITHUB_TOKEN");
  assert.equal(at("https://api.c.ghe.com"), "github https://api.c.ghe.com https://c.ghe.com/a/b.git GITHUB_TOKEN");
  assert.equal(at("https://h/git/api/v1/"), "gitea https://h/git/api/v1 https://h/git/a/b.git GITHUB_TOKEN");
  assert.equal(
    place({ forge: "gitlab", "api-url": "https://h", repo: "a/b/c" }, { GITLAB_TOKEN: "a", AGENTAO_FORGE_TOKEN: "b" }),
    "gitlab https://h/api/v4 https://h/a/b/c.git AGENTAO_FORGE_TOKEN",
  );
  assert.throws(
    () => at("https://api.github.com", { "api-url": "https://h/api/v1", repo: "a/b" }),
    /There is no token/,
  );
  assert.throws(() => at("https://u:p@h/api/v3"), /no credentials/);
  assert.throws(() => at("https://api.github.com", { repo: "a/.." }), /OWNER\/NAME/);
  assert.throws(() => place({}, {}), /pass --forge/);
});
