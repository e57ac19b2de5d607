import assert from "node:assert/strict";
import * as fc from "fast-check";
import { tempWorkspace } from "../support/workspace.ts";
import { fixture, shell } from "./fixture.ts";

const locate = (name) =>
  ["/usr/bin", "/bin"].map((folder) => `${folder}/${name}`).find((path) => {
    try {
      return Deno.statSync(path).isFile;
    } catch {
      return false;
    }
  });

const STUBS = ["one", "two"];
const REAL = ["bash", "env", "nice", "xargs"];
const quoted = (code) => `'${code.replaceAll("'", "'\\''")}'`;
const backticks = (code) => `\`${code.replace(/[\\`]/g, "\\$&")}\``;

/** Puts code into a variable and uses that. A value that named its own variable would start shells without end. */
const stored = (value, use) => (a) => `v${a.length}=${quoted(value(a))}; ${use(`v${a.length}`)}`;

/** Ways to put code into a line. Some run it, some only mention it. */
const FORMS = [
  (a, b) => `${a}; ${b}`,
  (a, b) => `${a} && ${b}`,
  (a, b) => `${a} | ${b}`,
  (a, b) => `${a}\n${b}`,
  (a, b) => `${a} # ; ${b}`,
  (a, b) => `one x#y; ${a} \\\n ${b}`,
  (a, b) => `if ${a}; then ${b}; fi`,
  (a) => `( ${a} )`,
  (a) => `{ ${a}; } 2>&1`,
  (a) => `! ${a}`,
  (a) => `time ${a}`,
  (a) => `one $( ${a} )`,
  (a) => `one "x$( ${a} )"`,
  (a) => `one ${backticks(a)}`,
  (a) => `one "\${u:-'$( ${a} )'}"`,
  (a) => `one \${u:-$( ${a} )}`,
  (a) => `one $(( $( ${a} ) + 1 ))`,
  (a) => `one <( ${a} )`,
  (a) => `one <<< "$( ${a} )"`,
  (a) => `one <<E\n'$( ${a} )'\nE\n`,
  (a) => `one <<'E'\n$( ${a} )\nE\n`,
  (a) => `one <<E\nE\\\n\n${a}\nE\n`,
  (a) => `one ${quoted(a)}`,
  (a) => `v=$( ${a} )`,
  (a) => `v=(1)${backticks(a)}`,
  (a) => `v=( $( ${a} ) )`,
  stored((a) => `a[$( ${a} )]`, (v) => `one $((${v}))`),
  stored((a) => `a[$( ${a} )]`, (v) => `one \${w[${v}]} \${${v}:${v}}`),
  stored((a) => `a[$( ${a} )]`, (v) => `[[ ${v} -eq 1 ]]`),
  stored((a) => `$( ${a} )`, (v) => `one \${${v}@P}`),
  stored((a) => a, (v) => `$${v}`),
  (a) => `one $(( ${quoted(`a[$( ${a} )]`)} ))`,
  (a) => `[[ -n $( ${a} ) ]]`,
  (a) => `case x in x) ${a};; esac`,
  (a) => `for i in 1; do ${a}; done`,
  (a) => `f${a.length}() { ${a}; }; f${a.length}`,
  (a) => `A=1 ${a}`,
  (a) => `env -u A B=1 ${a}`,
  (a) => `nice -n 1 ${a}`,
  (a) => `command ${a}`,
  (a) => `xargs ${a}`,
  (a) => `eval ${quoted(a)}`,
  (a) => `bash -c ${quoted(a)}`,
  (a) => `echo ${quoted(a)} | bash`,
];

const lines = fc.letrec((tie) => ({
  line: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom("one", "one x", "two", "two x", "t\\wo", '"tw"o', "$'\\x74wo'", "tw\\\no", "{two,x}"),
    {
      weight: 4,
      arbitrary: fc.tuple(fc.constantFrom(...FORMS), tie("line"), tie("line")).map(([form, a, b]) => form(a, b)),
    },
  ),
})).line;

Deno.test("when real bash starts a program, a rule for another one has not allowed the line", {
  ignore: !REAL.every(locate),
}, async () => {
  await using at = await fixture();
  // Only these harmless programs are on the path. Each stub writes its name to descriptor 9, which all children inherit.
  await using bin = await tempWorkspace(
    Object.fromEntries(STUBS.map((name) => [name, `#!/bin/sh\necho ${name} >&9\n`])),
  );
  for (const name of STUBS) await Deno.chmod(bin.at(name), 0o755);
  for (const name of REAL) await Deno.symlink(locate(name), bin.at(name));
  const onlyOne = at.policy("read-only", { spec: [shell("allow", "^(one|echo|f\\d+)( |$)")] });

  const started = async (line) => {
    const args = ["-c", 'exec bash -c "$0" 9>&1 >/dev/null 2>&1', line];
    const { stdout } = await new Deno.Command(locate("bash"), {
      args,
      cwd: at.work,
      stdin: "null",
      clearEnv: true,
      env: { PATH: bin.path },
    }).output();
    return new TextDecoder().decode(stdout);
  };

  const samples = new Set([
    ...FORMS.map((form) => form("two", "two")),
    ...await fc.sample(lines, { seed: 1, numRuns: 400 }),
  ]);
  const counts = { allowed: 0, startedOther: 0 };
  const escaped = [];
  for (const line of samples) {
    const isAllowed = (await onlyOne.command(line)).action === "allow";
    const startedOther = (await started(line)).includes("two");
    counts.allowed += isAllowed;
    counts.startedOther += startedOther;
    if (isAllowed && startedOther) escaped.push(line);
  }
  assert.deepEqual(escaped, []);
  assert.ok(counts.allowed > 25 && counts.startedOther > 100, JSON.stringify(counts));
});
