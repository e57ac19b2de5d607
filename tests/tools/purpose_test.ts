import assert from "node:assert/strict";
import { isRunToRead } from "../../src/tools/shell/purpose.ts";

Deno.test(
  "output that a line was run to show is told from a log",
  { ignore: Deno.build.os === "windows" },
  async () => {
    const expected = {
      "sed -n 1,165p a.py; head -25 CHANGES.rst; sed -n 1,100p b.py": true,
      'for f in src/*; do echo "$f"; cat "$f"; done': true,
      "npm test | tail -24; git diff -U2 index.js": true,
      "make && cat out/report.txt": true,
      "git ls-files | xargs grep -n name": true,
      "awk 'NR < 400' a.py": true,
      "npm test": false,
      "cd app && ls && npm test 2>&1 | tail -n 500": false,
      "cat a >b; make": false,
    };
    for (const [line, isRead] of Object.entries(expected)) assert.equal(await isRunToRead(line), isRead, line);
  },
);
