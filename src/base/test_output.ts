/** Shorter output costs too little to be worth changing. */
const SHORT_OUTPUT_CHARS = 4_000;

/** How the usual test runners report one test, or one package, that passed or has only begun. */
const PASSED_TEST = new RegExp(
  `^[ \\t]*(?:${
    [
      String.raw`ok[ \t]+(?:\d+\b|\S+\t)`, // TAP, and Go's packages
      "[✔✓√] ", // node:test, Mocha, Jest and Vitest
      String.raw`PASS +\S+\.\w+(?: \(.*\))?$`, // Jest's files
      "(?:--- PASS:|=== (?:RUN|PAUSE|CONT)) ", // Go
      String.raw`\S+::\S.* PASSED +\[ *\d+%\]$`, // pytest
      String.raw`\S.* \.\.\. ok(?: \(\w+\))?$`, // unittest, Cargo and Deno
    ].join("|")
  })`,
);

/** Node's test runner prints some ten frames of its own for each failure. */
const NODE_FRAME = /^[ \t]*at (?:[^()]*\()?node:[\w/]+:\d+:\d+\)?,?$/;

const LONGEST_TEST_LINE = 500;

/** A command's output without passing tests and Node's own stack frames, which often bury the failures. */
export function withoutTestNoise(output: string): string {
  if (output.length <= SHORT_OUTPUT_CHARS) return output;
  const lines = output.split(/\r?\n/);
  const kept = lines.filter((line) =>
    line.length > LONGEST_TEST_LINE || !(PASSED_TEST.test(line) || NODE_FRAME.test(line))
  );
  const dropped = lines.length - kept.length;
  return dropped === 0
    ? output
    : [`[Lines left out, for passing tests or stack frames inside Node: ${dropped}]`, ...kept].join("\n");
}
