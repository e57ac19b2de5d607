import { say } from "../support/model_server.ts";
import { repository, sh, shell } from "./proof_support.ts";

export const WRONG = "sed -i s/41/43/ src/answer.txt";

/**
 * The project of `repository`, with a model that plays one list of steps in each new conversation, and then says "Done".
 * `scripts` is a list of such lists, taken in turn, or an object with one for each model's name.
 */
export async function contest(scripts, options = {}) {
  const p = await repository(options);
  let conversations = 0;
  function reply() {
    p.pending.push(reply);
    const { model, messages } = p.server.requests.at(-1).body;
    const done = messages.filter(({ role }) => role === "tool").length;
    if (messages.length === 2) conversations++;
    const step = (scripts[model] ?? scripts[conversations - 1])?.[done] ?? say("Done");
    return typeof step === "string" ? shell(step) : typeof step === "function" ? step() : step;
  }
  p.pending.push(reply);
  return {
    ...p,
    /** All that is in the workspace and in git's view of it. */
    state: () =>
      sh(
        "git status --short --ignored; git for-each-ref; find . -name .git -prune -o -type f -print | sort | xargs sha1sum",
        p.work.path,
      ),
  };
}

export const outcomes = ({ candidates }) =>
  candidates.map(({ model, status, error }) => `${model} ${status === "error" ? error.type : status}`);
