import { dirname, join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { tryLstat } from "../../os/files.ts";
import { findProgram } from "../../os/process/process.ts";

/** Signs that a command chooses its own interpreter or destination, which `--user` would conflict with. */
const CHOOSES_DESTINATION =
  /venv|virtualenv|activate|PATH=|\/(pip|python)[\d.]*\s|\s(-t|--target|--prefix|--root)\b|\b(uv|poetry|pdm|hatch|pipenv|conda|tox)\s/;

/**
 * Whether pip would install into a Python that commands cannot write to. It would fall back to the user's own packages
 * by itself, but the test that it makes for that does not see the sandbox.
 */
export function installsIntoSystemPython(
  command: string,
  { PATH = "", PIP_USER, PIP_TARGET, PIP_PREFIX }: Environment,
  isWritable: (path: string) => boolean,
): boolean {
  if (PIP_USER || PIP_TARGET || PIP_PREFIX || CHOOSES_DESTINATION.test(command)) return false;
  const python = findProgram("python3", PATH);
  return python !== undefined && !isWritable(dirname(python)) && !tryLstat(join(python, "../../pyvenv.cfg"));
}
