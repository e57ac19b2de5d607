// The changes that would give a patch power beyond its own review, and so need `--allow-path`.
import { posix } from "node:path";
import { firstAndMore, oneLine } from "../../base/text.ts";
import { AgentaoError } from "../../core/errors.ts";
import type { ChangedFile } from "../forge.ts";

const SYMLINK = "120000", SUBMODULE = "160000";

const CI_FOLDER = /^\.(github|gitea|forgejo|gitlab|circleci|buildkite|woodpecker|tekton|teamcity|semaphore)(\/|$)/;
const CI_FILE = new RegExp(
  "(^|/)(jenkinsfile[^/]*|[^/]*\\.gitlab-ci\\.ya?ml|" +
    "(action|\\.travis|\\.drone|\\.woodpecker|\\.cirrus|\\.?appveyor|cloudbuild|buildspec|bitbucket-pipelines|" +
    "\\.?azure-pipelines[^/]*)\\.ya?ml)$",
);

/** Throws unless each guarded change fits a glob. `ciConfigPath` is where the CI says that its definition is. */
export async function checkPaths(
  files: readonly ChangedFile[],
  { allowed, ciConfigPath }: { allowed: readonly string[]; ciConfigPath?: string },
): Promise<void> {
  let guarded = files.flatMap((file) => {
    const what = file.path === ciConfigPath ? "a CI definition" : whyGuarded(file);
    return what ? [{ path: file.path, what }] : [];
  });
  if (guarded.length > 0 && allowed.length > 0) {
    const isAllowed = (await import("../../base/glob.ts")).globMatcher(allowed);
    guarded = guarded.filter(({ path }) => !isAllowed(path));
  }
  if (guarded.length === 0) return;
  const named = firstAndMore(guarded, 5, ({ path, what }) => `${oneLine(path, 200)} (${what})`).join(", ");
  throw new AgentaoError({
    type: "permission_denied",
    message: `The patch changes ${named}; if that is meant, pass --allow-path with a glob for it`,
  });
}

function whyGuarded({ path, oldMode, mode, content }: ChangedFile): string | undefined {
  const name = foldedName(path);
  if (CI_FOLDER.test(name) || CI_FILE.test(name)) return "a CI definition, or a setting of the forge";
  if (/(^|\/)codeowners$/.test(name)) return "the list of code owners";
  if (/(^|\/)\.agentao(\/|$)/.test(name)) return "Agentao's own settings";
  if (name === ".gitmodules" || [oldMode, mode].includes(SUBMODULE)) return "a submodule";
  if (mode === SYMLINK && mayLeaveTree(path, new TextDecoder().decode(content))) return "a symlink out of the tree";
}

/** The name under which the file systems of macOS and Windows would open this path. */
function foldedName(path: string): string {
  return path.normalize("NFKC").toLowerCase().replace(/\p{Cf}/gu, "").replaceAll("\\", "/")
    .replace(/(?<![. ])[. ]+(?=\/|$)/g, "");
}

/** A `..` after a name is not resolved here, because that name may be another symlink. */
function mayLeaveTree(path: string, target: string): boolean {
  if (/^(\/|[a-z]:)|\\/i.test(target) || /(^|\/)\.\.(\/|$)/.test(target.replace(/^(\.\.?(\/|$))+/, ""))) return true;
  return /^\.\.(\/|$)|(^|\/)\.git(\/|$)/i.test(posix.join(posix.dirname(path), target));
}
