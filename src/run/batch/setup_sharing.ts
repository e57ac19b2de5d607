// Decides which tasks can start from one run of `setup`.
import { join, resolve } from "node:path";
import { tryReadText } from "../../os/files.ts";
import { walk } from "../../os/walk.ts";
import type { ResolvedSpec } from "../spec/types.ts";

/** A row reaches `setup` only through the working directory, and through variables that begin with this. */
const PARAMETER_PREFIX = "AGENTAO_PARAM_";

/** Other people's code and documents, neither of which reads a parameter. */
const NEVER_READS_PARAMETERS = /(^|\/)(node_modules|site-packages|[^/]*\.(md|rst))$/;

/** Tasks with the same key have the same setup. `spec` runs it, and has nothing of any row. */
export type CommonSetup = { key: string; spec: ResolvedSpec };

export class SetupSharing {
  readonly #skipped: ReadonlySet<string>;
  readonly #searches = new Map<string, Promise<boolean>>();

  /** `skipped` are the real paths of the specs and the results, which name parameters but are not run. */
  constructor(skipped: readonly string[]) {
    this.#skipped = new Set(skipped);
  }

  /** Undefined if the setup may depend on the row. Any script in the checkout at `top` could be a part of it. */
  async find(spec: ResolvedSpec, top: string): Promise<CommonSetup | undefined> {
    const hasRow = spec.setup.length > 0 && Object.keys(spec.parameters).length > 0;
    if (hasRow && (namesParameter(spec) || await this.#hasScriptNamingParameter(top))) return undefined;
    const common: ResolvedSpec = {
      ...spec,
      prompt: "",
      instructions: undefined,
      attachments: [],
      parameters: {},
      replay: false,
      verify: spec.verify && { ...spec.verify, before: undefined },
      output: { format: spec.output.format },
    };
    return { key: JSON.stringify(common), spec: common };
  }

  #hasScriptNamingParameter(top: string): Promise<boolean> {
    if (!this.#searches.has(top)) this.#searches.set(top, this.#search(top));
    return this.#searches.get(top)!;
  }

  async #search(top: string): Promise<boolean> {
    let isFound = false;
    const takes = (path: string) =>
      !isFound && !NEVER_READS_PARAMETERS.test(path) && !this.#skipped.has(join(top, path));
    await walk(top, { enter() {}, takes }, (path) => void (isFound ||= fileNamesParameter(join(top, path))));
    return isFound;
  }
}

/** A command may also name a script outside the checkout. */
function namesParameter({ setup, env, cwd }: ResolvedSpec): boolean {
  const words = setup.flatMap((command) => command.split(/[\s"';&|()<>]+/));
  return JSON.stringify([setup, env]).includes(PARAMETER_PREFIX) ||
    words.some((word) => fileNamesParameter(resolve(cwd, word)));
}

function fileNamesParameter(path: string): boolean {
  return tryReadText(path)?.includes(PARAMETER_PREFIX) ?? false;
}
