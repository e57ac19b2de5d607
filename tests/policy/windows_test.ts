// How policy reads Windows' command lines and file names. Nothing here is run.
import assert from "node:assert/strict";
import { isControlFile, isEnvFile } from "../../src/policy/protected_paths.ts";
import { readWindowsLine } from "../../src/policy/shell/cmd_reader.ts";

Deno.test("every program of a cmd line is found, in loops and conditions too", () => {
  const expected = {
    "for /l %i in (1,1,3) do echo %i": ["echo"],
    "for %f in (*.js do.txt) do (node %f & @git add %f)": ["node", "git"],
    "for /f \"tokens=1\" %a in ('git log ^| sort') do call npm test": ["git", "sort", "npm"],
    'if not exist "my build" (mkdir build) else (rd /s /q build 2>nul)': ["mkdir", "rd"],
    'if /i "%CI%" == "true" (npm ci) else if %N% gtr 1 (npm i)': ["npm", "npm"],
    "echo it's a^&b && dir C:\\": ["echo", "dir"],
    "git log '& del x &'": ["git", "git", "del", "'"],
    "git status && npm test": ["git", "npm"],
  };
  for (const [source, programs] of Object.entries(expected)) {
    const { commands, syntaxError } = readWindowsLine(source);
    assert.deepEqual([commands.map(({ words }) => words[0].value), syntaxError], [programs, undefined], source);
  }
  assert.notEqual(readWindowsLine("for %p in (git) do %p push").commands[0].words[0].kind, "literal");
});

Deno.test("other spellings of a protected path are protected", () => {
  const isControl = (path) => isControlFile(`/work/${path}`, "/work");
  const spellings = [
    ".git.\\hooks\\c",
    ".git . \\config",
    ".git\\hooks.\\c",
    ".git\\config::$DATA",
    ".git::$INDEX_ALLOCATION\\hooks\\c",
    "GIT~1\\hooks\\c",
    ".git\\CONFIG~1.WOR",
    "AGENTA~1\\permissions.json",
    ".g\u200cit/hooks/c",
  ];
  assert.deepEqual(spellings.filter((path) => !isControl(path)), []);
  assert.deepEqual([".github/hooks/c", "git/config", "git~notes/hooks", ".git.bak/config"].filter(isControl), []);
  assert.deepEqual([".env::$DATA", ".env .", "ENV~1", "ENV~1.LOC"].filter((path) => !isEnvFile(path)), []);
});
