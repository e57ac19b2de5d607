import type { Environment } from "../base/json.ts";
import type { Tool } from "../core/tool.ts";
import { refusingMisnamedArguments } from "./argument_names.ts";
import { askUserTool } from "./ask_user.ts";
import { globTool } from "./glob.ts";
import { listDirectoryTool } from "./list_directory.ts";
import { readFileTool } from "./read_file.ts";
import { replaceTool } from "./replace.ts";
import { runShellCommandTool } from "./run_shell_command.ts";
import { searchFileContentTool } from "./search_file_content.ts";
import type { WebOptions } from "./web/options.ts";
import { webFetchTool } from "./web_fetch.ts";
import { webSearchTool } from "./web_search.ts";
import { writeFileTool } from "./write_file.ts";

/**
 * The tools that keep no state. Their files hold only the schemas, which are terse because every request carries them.
 * The implementations load on first use.
 */
export function builtInTools(options: { shellName: string; web: WebOptions; environment: Environment }): Tool[] {
  return [
    readFileTool(),
    writeFileTool(),
    replaceTool(),
    listDirectoryTool(),
    globTool(),
    searchFileContentTool(),
    runShellCommandTool(options.shellName),
    askUserTool(),
    webFetchTool(options.web, options.environment),
    webSearchTool(options.web, options.environment),
  ].map(refusingMisnamedArguments);
}
