import { isAbsolute, join } from "node:path";
import type { Environment } from "../base/json.ts";
import { absolutePath } from "../base/paths.ts";
import { invalidInput } from "../core/errors.ts";
import { OWN_FOLDER_NAME, type Places } from "../core/places.ts";
import { projectPath } from "../os/project_folder.ts";
import { existingRealPath } from "../os/real_paths.ts";
import { variable } from "./env_file.ts";

/** The user's home. A relative path is ignored, since files in the checkout would pass for the user's. */
export function findHome(environment: Environment): string | undefined {
  const home = variable(environment, "HOME") ?? variable(environment, "USERPROFILE");
  return home && isAbsolute(home) ? home : undefined;
}

/** Works out the home folder and `agentaoHome` from the variables. It does not look at the disk. */
export function resolvePlaces(workingDirectory: string, environment: Environment): Places {
  const home = findHome(environment);
  const named = variable(environment, "AGENTAO_HOME");
  if (named && !isAbsolute(named) && !(home && /^~[\\/]/.test(named))) {
    throw invalidInput(`AGENTAO_HOME must be an absolute path, not "${named}"`);
  }
  const agentaoHome = named ? absolutePath(named, { workingDirectory, home }) : home && join(home, OWN_FOLDER_NAME);
  return { workingDirectory, home, agentaoHome };
}

/** Like `resolvePlaces`, but the working directory must exist, and an inaccessible `agentaoHome` is dropped. */
export function findPlaces(directory: string, environment: Environment, warn: (message: string) => void): Places {
  const { workingDirectory, home, agentaoHome } = resolvePlaces(resolveWorkingDirectory(directory), environment);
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

/** The project's `.agentao`. Undefined if it is missing or, as when working at home, is `agentaoHome`. */
export function findProjectFolder({ workingDirectory, agentaoHome }: Places): string | undefined {
  const folder = projectPath(workingDirectory);
  const real = existingRealPath(folder);
  return real === undefined || (agentaoHome && folder === existingRealPath(agentaoHome)) ? undefined : folder;
}

/** The real path of a working directory. Throws if it is missing, so that a mistyped one is never created. */
export function resolveWorkingDirectory(path: string): string {
  const real = existingRealPath(path);
  if (real === undefined) throw invalidInput(`The working directory ${path} does not exist`);
  if (!Deno.statSync(real).isDirectory) throw invalidInput(`The working directory ${path} is not a folder`);
  return real;
}
