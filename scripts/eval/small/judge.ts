import { shellQuoted } from "../../../src/base/text.ts";
import { ANSWER_FILE, lines, type SmallTask } from "./small_task.ts";

/** The script that judges a task. The model can read it, so answers and edited files are in it only as checksums. */
export async function checkScript(task: SmallTask): Promise<string> {
  return lines("failed=0", 'fail() { printf "%s\\n" "$1"; failed=1; }', ...await checksOf(task), 'exit "$failed"');
}

async function checksOf(task: SmallTask): Promise<string[]> {
  switch (task.kind) {
    case "repair":
      return Object.entries(task.expected).flatMap(([command, output]) => [
        `got=$( (${command}) 2>&1)`,
        `[ "$got" = ${shellQuoted(output)} ] || fail ${
          shellQuoted(`${command} should print "${output}", but printed: `)
        }"$got"`,
      ]);
    case "edit": {
      const solved: Record<string, string> = {};
      for (const { file, from, to } of task.solution) {
        solved[file] = (solved[file] ?? task.files[file]!).replaceAll(from, () => to);
      }
      const checks = Object.entries(solved).map(([file, text]) =>
        holds(file, text, `${file} is not as it was asked for`)
      );
      return await Promise.all(checks);
    }
    case "question":
      return [await holds(ANSWER_FILE, task.answer, `${ANSWER_FILE} does not hold the right answer, and nothing else`)];
  }
}

/** A line that fails unless the file has this text. Line ends at its end do not count. */
async function holds(file: string, text: string, complaint: string): Promise<string> {
  const { stdout } = await new Deno.Command("sh", { args: ["-c", 'printf %s "$1" | cksum', "sh", text.trimEnd()] })
    .output();
  const checksum = new TextDecoder().decode(stdout).trim();
  return `[ "$(printf %s "$(cat ${shellQuoted(file)})" | cksum)" = ${shellQuoted(checksum)} ] || fail ${
    shellQuoted(complaint)
  }`;
}
