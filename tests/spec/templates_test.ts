import assert from "node:assert/strict";
import { tempWorkspace } from "../support/workspace.ts";
import { load, refusalOf } from "./support.ts";

const specOf = (prompt) =>
  `parameters: [{name: x, default: "a <b>, c"}, {name: note}]\nprompt: ${JSON.stringify(prompt)}`;
const render = async (prompt, parameters = {}) => (await load(specOf(prompt), { parameters })).prompt;

Deno.test("without parameters, braces are text", async () => {
  assert.equal((await load('prompt: "{{ x }} {% if"')).prompt, "{{ x }} {% if");
});

Deno.test("parameters fill the prompt, instructions, cwd and attachments, and never a command", async () => {
  await using root = await tempWorkspace({ "api/": "" });
  const text = `
parameters: [{name: part, required: true}, {name: log}]
instructions: "In {{ part }}"
cwd: "{{ part }}"
attachments: ["{{ part }}.txt", "{{ log | default('') }}"]
setup: ["echo {{ part }}"]`;
  const overrides = { prompt: "Fix {{ part }}" };

  const spec = await load(text, { overrides, parameters: { part: "api" }, processDirectory: root.path });

  assert.deepEqual([spec.prompt, spec.instructions, spec.cwd, spec.attachments, spec.setup, spec.parameters], [
    "Fix api",
    "In api",
    root.at("api"),
    [root.at("api/api.txt")],
    ["echo {{ part }}"],
    { part: "api" },
  ]);
});

Deno.test("templates speak Jinja", async () => {
  const cases = {
    "{{ x }}\n": "a <b>, c\n",
    "{% for part in x.split(', ') -%} [{{ part | upper }}] {%- endfor %}": "[A <B>][C]",
    "{% macro twice(a) %}{{ a }}{{ a }}{% endmacro %}{% set n = 2 %}{{ twice(n) }}{# no #}": "22",
    "{% raw %}{{ x }}{% endraw %}": "{{ x }}",
    "{{ note | default('none') }}{% if note is defined %}!{% endif %}": "none",
    "{{ x | wordcount }} {{ x | urlencode }}": "3 a%20%3Cb%3E%2C%20c",
    "{{ 'foo bar baz qux' | truncate(9) }} {{ 'foo bar baz qux' | truncate(length=9, killwords=true) }}":
      "foo... foo ba...",
    "[{{ 'ab' | center(5) }}][{{ 'a' | center(width=4) }}][{{ 'abc' | center(2) }}]": "[  ab ][ a  ][abc]",
    "{{ '%s: %03d%% %04d %.2f [%-3s][%3s]' | format(x, '7' | int, -5, 1.5, 'a', 'b') }}":
      "a <b>, c: 007% -005 1.50 [a  ][  b]",
    "{{ x | int }} {{ x | int(5) }} {{ '' | int(default=6) }} {{ ' -2.9' | int }} {{ true | int }}": "0 5 6 -2 1",
    "{{ '9007199254740993' | int + 1 }} {{ range('2' | int) | list }}": "9007199254740994 [0, 1]",
    "{{ '  one two well-known\\n\\nabcdefghijklmnopq' | wordwrap(15) }}":
      "  one two well-\nknown\n\nabcdefghijklmno\npq",
    "{{ 'a b long' | wordwrap(3, false, '|') }}": "a b|long",
  };
  for (const [template, text] of Object.entries(cases)) assert.equal(await render(template), text);
});

Deno.test("a value is not rendered a second time", async () => {
  assert.equal(await render("{{ x }}", { x: "{{ 6 * 7 }}" }), "{{ 6 * 7 }}");
});

Deno.test("a template's fault names the field, the line and the variable, and shows no value", async () => {
  const noValue = '"note" has no value; pass --param note=VALUE, give it a default, or test "note is defined"';
  const cases = {
    "é {{ x }}\né {{ nots }}": 'line 2 of the template: "nots" is not a declared parameter; did you mean "note"?',
    "{{ note }}": `line 1 of the template: ${noValue}`,
    "{% if note %}a{% endif %}": `line 1 of the template: ${noValue}`,
    "{{ note | truncate(5) }}": "the filter truncate was given a variable that has no value",
    "{{ '%d' | format(x) }}": 'the filter format failed: %d needs a number; add "| int"',
    "{{ '%s' | format(note) }}": "the filter format failed: a % field has no value",
    "{{ x | nope }}": "line 1 of the template: unknown filter: filter nope is unknown",
    "{% if false %}a{% endif %} ": "is empty once its template is filled in",
  };
  for (const [template, message] of Object.entries(cases)) {
    assert.equal(await refusalOf(specOf(template)), `task.yaml:2: prompt: ${message}`);
  }
});

Deno.test("a template reaches neither files nor JavaScript", async () => {
  assert.match(await refusalOf(specOf(`{% include "${import.meta.filename}" %}`)), /template not found/);
  assert.match(await refusalOf(specOf("{{ x.constructor.constructor('return 1')() }}")), /no method named constructor/);
});

Deno.test("a runaway template is stopped, and the next one still renders", async () => {
  const cases = {
    "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}": /more than 1000000 steps/,
    "{% macro a() %}{{ a() }}{% endmacro %}{{ a() }}": /recursion limit/,
    "{{ 'a' | center(400000000) }}": /more than 64 MB/,
    "{{ 'a' * 5000000 }}": /renders to more than 4194304 characters/,
    "{% set n = namespace(s='ab') %}{% for i in range(40) %}{% set n.s = n.s ~ n.s %}{% endfor %}": /more than 64 MB/,
    [`{{ 1${"+1".repeat(100_000)} }}`]: /nested too deeply/,
  };
  for (const [template, message] of Object.entries(cases)) {
    assert.match(await refusalOf(specOf(template)), message);
    assert.equal(await render("{{ x }}", { x: "fine" }), "fine");
  }
});

Deno.test("parameters are checked against their declarations", async () => {
  const cases = [
    ["{name: a, required: yes}", {}, 'task.yaml:2: parameters[0]: "a" is required; pass --param a=VALUE'],
    ["{name: tone}", { tnoe: "" }, 'Unknown parameter "tnoe"; did you mean "tone"?'],
    ["", { a: "" }, 'Unknown parameter "a"; the spec declares none'],
    ["{name: a, choices: [yes, no]}", { a: "maybe" }, '"a" cannot be "maybe"; expected one of yes, no'],
    ["{name: a, required: true, default: x}", {}, "parameters[0].default: a required parameter cannot have a default"],
    ["{name: a, default: x, choices: [y]}", {}, "parameters[0].default: is not among the choices"],
    ["{name: a, default: 3}", {}, "parameters[0].default: expected text, found a number; put it in quotes"],
    ["{name: a}, {name: A}", {}, 'parameters[1].name: "A" is declared twice'],
    ["{name: endfor}", {}, '"endfor" is a word of the template language; choose another'],
    ["{name: 1a}", {}, "parameters[0].name: must be letters, digits and _, not starting with a digit"],
  ];
  for (const [declared, parameters, ending] of cases) {
    const message = await refusalOf(`prompt: p\nparameters: [${declared}]`, { parameters });
    assert.ok(message.endsWith(ending), message);
  }
});

Deno.test("a long list of attachments is refused before any of them is filled in", async () => {
  const attachments = Array(201).fill("{{ undeclared }}");
  assert.equal(
    await refusalOf(JSON.stringify({ prompt: "p", parameters: [{ name: "a" }], attachments })),
    "task.yaml:1: attachments: names more than 200 files",
  );
});
