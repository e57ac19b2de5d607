import type { PUBLISHED_SCHEMAS } from "../../run/schemas/published.ts";
import { type Command, type CommandGroup, defineCommand } from "../command.ts";

function printing(name: keyof typeof PUBLISHED_SCHEMAS, summary: string): Command {
  return defineCommand({
    summary,
    flags: {},
    async run({ stdout }) {
      const { PUBLISHED_SCHEMAS } = await import("../../run/schemas/published.ts");
      stdout.line(JSON.stringify(PUBLISHED_SCHEMAS[name](), null, 2));
      return 0;
    },
  });
}

export default {
  summary: "Print the JSON Schema of a format",
  subcommands: {
    spec: printing("spec", "A run spec, for editors to complete and check"),
    result: printing("result", "The result of --format json"),
    event: printing("event", "A line of --format jsonl"),
    "host-event": printing("host-event", "An event that the library derives for hosts"),
    replay: printing("replay", "A line of a replay file"),
  },
} satisfies CommandGroup;
