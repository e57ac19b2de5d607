import { defineCommand } from "../command.ts";
import { CHECK_FLAGS, runChecks } from "../doctor/checks.ts";
import { endpointSection } from "../doctor/endpoint_section.ts";
import { CONFIGURATION_SECTIONS, pluginsSection } from "../doctor/file_sections.ts";
import { acpSection, enforcementSection, optionalProgramsSection } from "../doctor/machine_sections.ts";

export default defineCommand({
  summary: "Check the configuration, the sandbox and, with --online, the model server",
  details: "Exits 1 if it finds an error. It changes nothing and never prints a key.",
  flags: { ...CHECK_FLAGS, online: { help: "Also make one small tool-calling request to the model" } },
  run: (invocation) =>
    runChecks(invocation, {
      ...CONFIGURATION_SECTIONS,
      acp_schema: acpSection,
      plugins: pluginsSection,
      optional_deps: optionalProgramsSection,
      enforcement: enforcementSection,
      ...invocation.flags.online && { endpoint: endpointSection },
    }),
});
