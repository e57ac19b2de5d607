import { basename, dirname, join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { replaceFile } from "../../os/file_writes.ts";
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

/** The folder of pyenv's shims, if it is on the `PATH`. */
export function findPyenvShims({ PATH = "", PYENV_ROOT }: Environment): string | undefined {
  const isRoot = (folder: string) => folder === PYENV_ROOT || basename(folder).includes("pyenv");
  return PATH.split(":").find((folder) => basename(folder) === "shims" && isRoot(dirname(folder)));
}

/**
 * After each `pip install`, pyenv rewrites its shims, and fails the command if it cannot. This writes a hook that skips
 * that step, and returns its folder for `PYENV_HOOK_PATH`. No shim would change, as nothing was installed among
 * pyenv's own Pythons.
 */
export function writePyenvHooks(privateFolder: string): string {
  const hooks = join(privateFolder, "pyenv.d");
  Deno.mkdirSync(join(hooks, "exec"), { recursive: true });
  replaceFile(join(hooks, "exec/skip-rehash.bash"), "pyenv-rehash() { :; }\nexport -f pyenv-rehash\n");
  return hooks;
}
