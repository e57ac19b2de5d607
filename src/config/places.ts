import { isAbsolute, join } from "node:path";
import type { Environment } from "../base/json.ts";
import { absolutePath } from "../base/paths.ts";
import { invalidInput } from "../core/errors.ts";
import { OWN_FOLDER_NAME, type Places } from "../core/places.ts";
import { projectPath } from "../os/project_folder.ts";
import { existingRealPath } from "../os/real_paths.ts";
import { variable } from "./env_file.ts";

/** The user's home. A relative one would make the checkout's files the user's own, so it counts as none. */
export function findHome(environment: Environment): string | undefined {
  const home = variable(environment, "HOME") ?? variable(environment, "USERPROFILE");
  return home && isAbsolute(home) ? home : undefined;
}

/** The folders that the variables name. It does not look at the disk. */
export function findHomes(workingDirectory: string, environment: Environment): Places {
  const home = findHome(environment);
  const named = variable(environment, "AGENTAO_HOME");
  if (named && !isAbsolute(named) && !(home && /^~[\\/]/.test(named))) {
    throw invalidInput(`AGENTAO_HOME must be an absolute path, not "${named}"`);
  }
  const agentaoHome = named ? absolutePath(named, { workingDirectory, home }) : home && join(home, OWN_FOLDER_NAME);
  return { workingDirectory, home, agentaoHome };
}

/** The same for a working directory that has to exist, without an `agentaoHome` that this user cannot reach. */
export function findPlaces(directory: string, environment: Environment, warn: (message: string) => void): Places {
  const { workingDirectory, home, agentaoHome } = findHomes(existingFolder(directory), environment);
  try {
    if (agentaoHome) Deno.statSync(agentaoHome);
  } catch (error) {
    // A container that runs as another user often keeps the image's HOME.
    if (error instanceof Deno.errors.PermissionDenied) {
      warn(`${agentaoHome} is out of this user's reach, so nothing is read from it or saved there; set AGENTAO_HOME`);
      return { workingDirectory, home };
    }
  }
  return { workingDirectory, home, agentaoHome };
}

/** The project's `.agentao`, unless there is none or, as when working in the home folder, it is the user's own. */
export function projectFolder({ workingDirectory, agentaoHome }: Places): string | undefined {
  const folder = projectPath(workingDirectory);
  const real = existingRealPath(folder);
  return real === undefined || (agentaoHome && folder === existingRealPath(agentaoHome)) ? undefined : folder;
}

/** The real path of a folder that is there. A mistyped one is never created. */
export function existingFolder(path: string): string {
  const real = existingRealPath(path);
  if (real === undefined) throw invalidInput(`The working directory ${path} does not exist`);
  if (!Deno.statSync(real).isDirectory) throw invalidInput(`The working directory ${path} is not a folder`);
  return real;
}
