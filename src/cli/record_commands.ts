// What `sessions` and `replay` have in common: each lists a workspace's records, and acts on one of them.
import { resolve } from "node:path";
import { resolveWorkingDirectory } from "../config/places.ts";
import { table } from "../views/format.ts";
import { logSafe } from "../views/log_safe.ts";
import { type Command, CWD_FLAG, defineCommand, type Invocation, JSON_FLAG } from "./command.ts";

export const RECORD_FLAGS = { ...JSON_FLAG, ...CWD_FLAG } as const;

export type RecordInvocation = Invocation<typeof RECORD_FLAGS>;

export function resolveWorkspace({ flags: { cwd = "." }, processDirectory }: RecordInvocation): string {
  return resolveWorkingDirectory(resolve(processDirectory, cwd));
}

/** Prints the result as JSON with `--json`, and otherwise as text. */
export function printResult({ flags, stdout }: RecordInvocation, forms: { json(): unknown; text(): string }): 0 {
  if (flags.json) stdout.json(forms.json());
  else stdout.line(logSafe(forms.text()));
  return 0;
}

/** `columns` gives each heading the field that goes under it. */
export function listCommand<Item>({ plural, columns, hint = "", find }: {
  plural: string;
  columns: Record<string, keyof Item>;
  hint?: string;
  find(invocation: RecordInvocation): Item[] | Promise<Item[]>;
}): Command {
  return defineCommand({
    summary: `List this workspace's ${plural}, newest first`,
    flags: RECORD_FLAGS,
    async run(invocation) {
      const items = await find(invocation);
      const rows = items.map((item) => Object.values(columns).map((field) => String(item[field])));
      return printResult(invocation, {
        json: () => ({ [plural]: items }),
        text: () =>
          rows.length > 0 ? table([Object.keys(columns), ...rows]) : `This workspace has no ${plural}. ${hint}`.trim(),
      });
    },
  });
}
