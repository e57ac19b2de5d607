// The names of the branches that pull requests are opened from.
import { oneLine } from "../base/text.ts";
import { invalidInput } from "../core/errors.ts";

export function issueBranch(number: number): string {
  return `agentao/issue-${number}`;
}

/** For a job that no issue set off. Each job has one branch for each base, which its later runs update. */
export function jobBranch(job: string, base: string): string {
  return `agentao/${`${job}-${base}`.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "")}`;
}

/** Refuses a name that git does not take for a branch, and that could mean something else in a refspec or a URL. */
export function checkedBranch(name: string): string {
  if (/^$|^[-/]|[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/\/|(^|\/)\.|(\.lock|[./])$/u.test(name)) {
    throw invalidInput(`"${oneLine(name, 100)}" cannot be the name of a branch`);
  }
  return name;
}

/** The cure for a push that was refused because of its branch, going by what git or the forge said. */
export function cureForPush(said: string): string | undefined {
  if (/protected|not allowed to (force )?push|rule violation/i.test(said)) {
    return "the branch is protected, so publish --as pull-request from one that is not, or let the token push to it";
  }
  if (/stale info|fetch first|fast.forward|cannot lock ref|already exists/i.test(said)) {
    return "the branch has just moved, so run this again";
  }
}
