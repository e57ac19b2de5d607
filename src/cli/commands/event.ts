import { resolve } from "node:path";
import { eventTask } from "../../forge/event/task.ts";
import { TARGET_FLAGS } from "../../forge/target.ts";
import { maskCredentials } from "../../policy/secrets/redactor.ts";
import { withoutWorkflowCommands } from "../../views/log_safe.ts";
import { defineCommand, JSON_FLAG } from "../command.ts";
import { openForge } from "../forge_command.ts";

export default defineCommand({
  summary: "Print the issue, pull request, comment or failed build that set off this CI job",
  details: "The text is meant for an attachment. It is exit 3 unless whoever set the job off may write to the " +
    "repository. A token that can only read is enough.",
  flags: {
    number: { value: "N", help: "The issue or pull request (default: the CI event's)" },
    outputs: { value: "FILE", help: "Append the kind, number, branch and commit to this file, as name=value lines" },
    ...TARGET_FLAGS,
    ...JSON_FLAG,
  },
  async run({ flags, environment, processDirectory, stdout }) {
    using opened = openForge(flags, environment);
    const { text: unmasked, ...facts } = await eventTask(opened.forge, opened.trigger, opened.number);
    const text = maskCredentials(unmasked, [opened.target.token]);
    if (flags.outputs) {
      const lines = Object.entries(facts).map(([name, value = ""]) => `${name}=${`${value}`.replace(/[\r\n]/g, "")}\n`);
      await Deno.writeTextFile(resolve(processDirectory, flags.outputs), lines.join(""), { append: true });
    }
    if (flags.json) stdout.json({ ...facts, text });
    else stdout.line(withoutWorkflowCommands(text));
    return 0;
  },
});
