import assert from "node:assert/strict";
import { fixture, shell, TOOLS } from "./fixture.ts";

const CONFINED_MODES = ["read-only", "plan", "workspace-write"];

Deno.test("auto allows every command in every mode, but for deny rules and the floor", async () => {
  await using at = await fixture({ "private.txt": "" });
  const rules = {
    user: [shell("ask", "^make")],
    spec: [shell("deny", "^git push"), { tool: "read_file", action: "deny", args: { file_path: "^private" } }],
  };
  for (const mode of CONFINED_MODES) {
    const policy = at.policy(mode, rules, { auto: true });
    await policy.expect("auto", ["make", "mkdir a && rm -rf a", "for f in *.c; do wc $f; done", "x=1", "sleep 1 &"]);
    await policy.expect("deny", ["make && git push", "rm -rf /", "bash -c reboot", "cat private.txt"]);
    await policy.expect("refuse", ["echo 'a", "$GIT push"]);
    assert.deepEqual([policy.commands, policy.offers(TOOLS.run_shell_command, false)], ["allowed", true]);
    const write = await policy.action("write_file", { file_path: "a", content: "" });
    assert.equal(write, mode === "workspace-write" ? "allow" : "deny");
    assert.equal(await policy.action("web_search", { query: "a" }), "ask");
  }
  const noShell = at.policy("workspace-write", { user: [{ tool: "run_shell_command", action: "deny" }] }, {
    auto: true,
  });
  assert.deepEqual([noShell.commands, noShell.offers(TOOLS.run_shell_command, false)], ["none", false]);
});

Deno.test("the operator's checks run without a rule, whole or in parts, and open nothing else", async () => {
  await using at = await fixture();
  const allowedCommands = [
    "npm test",
    "cd build && rm -rf out && CI=1 make check",
    'sh check.sh "$AGENTAO_PARAM_AREA"',
    "python3 - <<E\nprint(1)\nE",
    "for t in a b; do $t; done",
  ];
  for (const mode of CONFINED_MODES) {
    const policy = at.policy(mode, {}, { allowedCommands });
    await policy.expect("allow", [...allowedCommands, "npm test 2>&1 | tail", "timeout 60 make check; echo $?"]);
    await policy.expect(mode === "workspace-write" ? "ask" : "deny", [
      "npm test --prefix ..",
      "npm test > src/a.js",
      "npm test; make",
      "PATH=. npm test",
      "python3 - <<E\nprint(2)\nE",
      "t=make; $t",
    ]);
    await policy.expect("deny", ["rm -rf out"]);
  }
  await at.policy("workspace-write", { user: [shell("deny", "^npm")] }, { allowedCommands }).expect("deny", [
    "npm test",
  ]);
});

Deno.test("the rule suggested to an operator fits the next run's spelling, and no other program", async () => {
  await using at = await fixture();
  const cases = [
    ["cd api && npm test 2>&1 | tail -30", "npm test -- --bail | head", "npm publish"],
    ["npm run lint", "npm run lint -- --fix", "npm run lint:deploy"],
    ["python3 -m pytest -q tests/a.py", "timeout 90 python3 -m pytest -x", "python3 -m pip install a"],
    ["mkdir out && cargo build", "cargo build --release; mkdir -p a/b", "cargo publish"],
    ["PYTHONPATH=src pytest -q", "PYTHONPATH=src pytest tests", "LD_PRELOAD=a pytest"],
    ["node /tmp/run-1/a.js", "node /tmp/run-2/a.js", "make"],
    ["ls | xargs -I{} touch {}", "ls a | xargs -I{} touch {}.b", "xargs -I{} cp {} a"],
    ["rm a.log", "rm a.log && ls", "rm -rf src"],
    ["$CC a.c", "$CC a.c", "$CC b.c"],
  ];
  for (const [first, next, other] of cases) {
    const { suggestedRule, advice } = await at.policy().command(first);
    assert.match(advice, /--auto/);
    const policy = at.policy("workspace-write", { spec: [{ ...suggestedRule, action: "allow" }] });
    await policy.expect("allow", [first, next]);
    assert.notEqual((await policy.command(other)).action, "allow", other);
  }
});

Deno.test("a person who approves for good approves only the line that they saw", async () => {
  await using at = await fixture();
  const { suggestedRule, advice } = await at.policy("workspace-write", {}, { attended: true }).command(
    "npm test | tail",
  );
  assert.deepEqual([suggestedRule.args.command, advice], ["^npm test \\| tail$", undefined]);
});

Deno.test("an unattended run has a web tool only where a rule opens it", async () => {
  await using at = await fixture();
  const url = "https://any-name.readthedocs.io/?data";
  for (const options of [{}, { auto: true }, { sandbox: { network: true } }]) {
    for (const mode of CONFINED_MODES) {
      const policy = at.policy(mode, {}, options);
      assert.deepEqual([await policy.action("web_fetch", { url }), policy.offers(TOOLS.web_fetch, false)], [
        "ask",
        false,
      ]);
    }
  }
  const rule = { tool: "web_fetch", action: "allow", domain: { allowlist: ["example.org"] } };
  const opened = at.policy("workspace-write", { spec: [rule] });
  assert.equal(opened.offers(TOOLS.web_fetch, false), true);
  assert.equal(await opened.action("web_fetch", { url: "https://example.org/" }), "allow");
  assert.equal(await opened.action("web_fetch", { url }), "ask");
});

Deno.test("an array that bash accepts runs, unless it hides a substitution from the parser", async () => {
  await using at = await fixture();
  const policy = at.policy("workspace-write", {}, { auto: true });
  await policy.expect("allow", [
    "a=(x y$((6*7)))",
    'a=("$(f)"x "(a)b")',
    "a=([k]=$(f)/x)",
    "a=($x # (c)d\n y \\\n z)",
    'COMPREPLY=($(compgen -W "$(ls)" -- "$cur"))',
    "echo `a=($(f)x)`",
    "a=(1)x",
  ]);
  await policy.expect("unparsable-command", ["a=(1)$(x)", "a=(1)`x`", 'a=(1)"$(x)"', "a=($(f))$(g)", "a=(1)#$(x)"]);
});

Deno.test("a rule with a character that nobody sees gives a warning that names it", async () => {
  await using at = await fixture();
  const warningsFor = (rule) =>
    at.policy("workspace-write", { user: [rule] }).unmatchedRules(Object.keys(TOOLS), Object.values(TOOLS)).join();
  assert.match(warningsFor(shell("deny", "^git\u00a0push")), /pattern for command has the invisible character U\+00A0/);
  assert.match(
    warningsFor({ tool: "web_fetch\u200b", action: "deny" }),
    /its tool has the invisible character U\+200B/,
  );
  for (
    const rule of [
      ...[" ^npm test", "^npm test$ ", "^ npm", "^npm  test", "^npm test\n"].map((pattern) => shell("allow", pattern)),
      { tool: "glob ", action: "deny" },
      { tool: "read_file", action: "deny", args: { file_path: "secrets/ " } },
      { tool: "read_file", action: "deny", args: { " file_path": "secrets/" } },
      { tool: "web_fetch", action: "deny", domain: { blocklist: [" example.org"] } },
    ]
  ) assert.match(warningsFor(rule), /has stray white space/, JSON.stringify(rule));
  for (const pattern of ["^git (diff|log) ", " --force", "^ *npm", "^echo 'a  b'$"]) {
    assert.equal(warningsFor(shell("deny", pattern)), "");
  }
});

Deno.test("a suggested rule names the subcommand, also where options come before it", async () => {
  await using at = await fixture();
  const policy = at.policy("workspace-write", {}, { attended: false });
  const wanted = {
    "npm run lint -- --fix": "^npm run lint( |$)",
    "python3 -m pytest -q": "^python3 -m pytest( |$)",
    "python3 -c 'print(1)'": "^python3 -c( |$)",
    "git -C api push": "^git -C api push( |$)",
    "npx -y prettier": "^npx -y prettier( |$)",
    "uv run --frozen pytest": "^uv run --frozen pytest( |$)",
    "git -c a=b commit": "^git -c a=b commit$",
  };
  for (const [command, pattern] of Object.entries(wanted)) {
    assert.equal((await policy.command(command)).suggestedRule.args.command, pattern);
  }
});

Deno.test("a line is credited to the rule that allows it, not to the inspection commands beside it", async () => {
  await using at = await fixture({ "api/": "" });
  const rule = shell("allow", "^npm test$");
  const verdict = await at.policy("workspace-write", { spec: [rule] }).command("cd api && CI=1 npm test 2>&1 | tail");
  assert.deepEqual([verdict.action, verdict.rule], ["allow", rule]);
});
