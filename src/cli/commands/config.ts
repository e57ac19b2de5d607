import { type CommandGroup, defineCommand } from "../command.ts";
import { CHECK_FLAGS, runChecks } from "../doctor/checks.ts";
import { CONFIGURATION_SECTIONS } from "../doctor/file_sections.ts";
import { detailedText } from "../doctor/report_text.ts";

const validate = defineCommand({
  summary: "Check the variables and the configuration files",
  details: "Exits 1 if it finds an error. It starts nothing, changes nothing and never prints a key.",
  flags: CHECK_FLAGS,
  run: (invocation) => runChecks(invocation, CONFIGURATION_SECTIONS, detailedText),
});

export default { summary: "Check the configuration", subcommands: { validate } } satisfies CommandGroup;
