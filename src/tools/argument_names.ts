import { isJsonObject, type JsonObject } from "../base/json.ts";
import { closestName } from "../base/text.ts";
import type { Tool } from "../core/tool.ts";

/** The names that models trained on other tools use for our parameters. */
const OTHER_NAMES: Record<string, string[]> = {
  file_path: ["path", "file", "filename"],
  directory: ["path", "dir", "dir_path", "folder", "directory_path", "file_path"],
  directory_path: ["path", "dir", "dir_path", "folder", "directory"],
  working_directory: ["cwd", "workdir", "dir", "dir_path", "directory"],
  offset: ["start_line", "line_start", "start", "start_index"],
  old_text: ["old_string", "old_str"],
  new_text: ["new_string", "new_str"],
  replace_all: ["all", "global"],
  append: ["mode"],
  file_pattern: ["include", "glob"],
  case_sensitive: ["ignore_case", "case_insensitive", "-i"],
  context: ["context_lines", "-C", "-A", "-B"],
  regex: ["is_regex", "use_regex"],
  is_background: ["background", "run_in_background"],
};

/**
 * Refuses a call with an unknown argument that probably stands for a missing one: ignoring `apend` would overwrite a
 * file, and ignoring `cwd` would run a command in the wrong place. Other unknown arguments are ignored.
 */
export function refusingMisnamedArguments(tool: Tool): Tool {
  const { properties } = tool.parameters;
  const known = isJsonObject(properties) ? Object.keys(properties) : [];
  return {
    ...tool,
    parse(args) {
      const missing = known.filter((name) => args[name] === undefined);
      const problems = Object.keys(args).filter((name) => !known.includes(name) && args[name] !== null).flatMap(
        (name) => {
          const meant = missing.find((ours) => OTHER_NAMES[ours]?.includes(name)) ?? closestName(name, missing);
          return meant ? [`there is no parameter "${name}": use "${meant}"`] : [];
        },
      );
      if (problems.length > 0) throw new Error(problems.join("; "));
      return tool.parse?.(args) ?? args;
    },
  };
}

/** Keeps a parameter out of the schema that the model is sent. It learns of it from the error that calls for it. */
export function withUnlistedParameter(tool: Tool, name: string): Tool {
  const { [name]: _unlisted, ...properties } = tool.parameters.properties as JsonObject;
  return { ...tool, parameters: { ...tool.parameters, properties } };
}
