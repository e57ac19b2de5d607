// Many tools make a file or folder in the home folder, which is read-only. So commands get one of their own, with links
// to what the user's holds.
import { join, relative } from "node:path";
import type { Environment } from "../../base/json.ts";
import { isWithin } from "../../base/paths.ts";
import type { MirrorRules } from "./mirror.ts";

/** The folders in which tools keep their state are real ones, so that they take new entries too. */
export const HOME_MIRROR: MirrorRules = {
  takes: /^(?!\.git$)/,
  linksWhole: /^(?!(\.[^/]+|\.config\/[^/]+|\.local\/(bin|share|state)|Library(\/[^/]+)?)$)/,
};

const FOLDER_VARIABLES = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

/** The variables that send tools from the user's home folder to the private one. */
export function homeVariables(environment: Environment, home: string, privateHome: string): Environment {
  const moved = FOLDER_VARIABLES.flatMap((name) => {
    const folder = environment[name];
    return folder && isWithin(folder, home) ? [[name, join(privateHome, relative(home, folder))]] : [];
  });
  return { ...Object.fromEntries(moved), HOME: privateHome };
}
