import { loadConfiguration } from "../../config/configuration.ts";
import { inspectPlugins } from "../../extensions/plugins/discover.ts";
import type { Plugin } from "../../extensions/plugins/plugin.ts";
import { describeAdditions, pluginProblems } from "../../views/labels.ts";
import { logSafe } from "../../views/log_safe.ts";
import { type CommandGroup, defineCommand, JSON_FLAG, TRUST_FLAG } from "../command.ts";

const list = defineCommand({
  summary: "List the plugins that a run here would load, and what is wrong with them",
  flags: { ...JSON_FLAG, ...TRUST_FLAG },
  async run({ flags, pluginDirectories, environment, processDirectory, stdout, stderr }) {
    const warnings: string[] = [];
    const configuration = await loadConfiguration({
      workingDirectory: processDirectory,
      environment,
      trustProject: flags["trust-project"],
      warn: (message) => warnings.push(message),
    });
    const plugins = await inspectPlugins(configuration, pluginDirectories);
    const { errors, warnings: ofPlugins } = pluginProblems(plugins);
    warnings.push(...ofPlugins);
    if (flags.json) {
      stdout.json({ plugins: plugins.map(toJsonEntry), warnings, errors });
      return 0;
    }
    stdout.line(logSafe(plugins.map(describe).join("\n")) || "No plugins.");
    for (const warning of warnings) stderr.line(logSafe(`warning: ${warning}`));
    for (const error of errors) stderr.line(logSafe(`error: ${error}`));
    return 0;
  },
});

function toJsonEntry({ name, version, source, marketplace, qualifiedName, root, status }: Plugin) {
  return {
    name,
    version: version ?? null,
    source,
    marketplace: marketplace ?? null,
    qualified_name: qualifiedName,
    root_path: root,
    status,
  };
}

function describe(plugin: Plugin): string {
  const { qualifiedName, version, source, status, root } = plugin;
  const heading = `${[qualifiedName, version].filter(Boolean).join(" ")} (${source}, ${status})`;
  return [heading, root, describeAdditions(plugin)].filter(Boolean).join("\n  ");
}

export default { summary: "Inspect plugins", subcommands: { list } } satisfies CommandGroup;
