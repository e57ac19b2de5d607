// What the model and the operator are told after a command: whether the sandbox is likely why it failed, and which
// control files it changed. Only the operator is told of settings, since the model can change none.
import { basename, dirname, relative } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { firstAndMore } from "../../base/text.ts";
import { privateHomeIn } from "../../core/places.ts";
import type { ProcessResult } from "../../core/ports/capabilities.ts";
import { tryLstat } from "../../os/files.ts";
import { resolveLinksOrKeep } from "../../os/real_paths.ts";
import type { FailureCause } from "../backends/backend.ts";
import { BACKENDS } from "../backends/table.ts";
import type { ControlFileChange } from "../cell/saved_tree.ts";
import type { Confinement } from "../plan/confinement.ts";

/** The operator is warned once for each `topic`. */
export type FailureNote = { topic: string; forModel: string; forOperator: string };

/** `workaround` is what the model can do instead. */
type Explanation = FailureCause & { workaround?: string };

const SCANNED_CHARACTERS = 4_000;
const LISTED_PATHS = 8;
const CANNOT_EXECUTE = 126;

/** A pipe, a list or a background job, after which the exit code is only that of the last command. */
const MAY_HIDE_FAILURE = /[|;\n]|(?<![&>])&(?![&>])/;

const REFUSED =
  /permission denied|operation not permitted|read-only file system|\b(EACCES|EROFS)\b|AccessDeniedException/i;

const COMPLAINT = /^.*(not set|unset|unbound|missing|required|undefined|error|fail).*$/gim;

const UNREACHABLE = new RegExp(
  "(not|n't|unable to) resolve (host|proxy|address)|name resolution|service not known|no such host|unknown ?host|" +
    "nodename nor servname|dns error|network is unreachable|connection refused|" +
    "\\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED)\\b|" +
    "(couldn't|could not|failed to) connect|failed to establish a new connection|tunnel (connection )?failed|" +
    "unable to tunnel|not in sandbox\\.network",
  "i",
);

const UNIX_SOCKETS: FailureCause = {
  topic: "unix_sockets",
  cause: "Unix sockets are closed",
  remedy: "set `sandbox.unix_sockets: true`",
};

export function failureNotes(
  command: string,
  result: ProcessResult,
  confinement: Confinement,
  withheld: readonly string[],
): FailureNote[] {
  const hasFailed = result.exitCode !== 0;
  if (confinement.mode === "full-access" || (!hasFailed && !MAY_HIDE_FAILURE.test(command.trim()))) return [];
  const output = [result.stdout, result.stderr]
    .flatMap(({ head, tail }) => [head.slice(0, SCANNED_CHARACTERS), (tail || head).slice(-SCANNED_CHARACTERS)])
    .join("\n");
  const causes: (Explanation | undefined)[] = [
    explainNetwork(output, confinement),
    explainLock(output, confinement) ?? explainAttributes(output, result, confinement) ??
      (result.exitCode === CANNOT_EXECUTE ? undefined : explainAccess(output, confinement)),
    explainKernelLimit(output, confinement),
    explainLogin(output, confinement),
    explainVariables(hasFailed ? `${command}\n${output}` : output.match(COMPLAINT)?.join("\n") ?? "", withheld),
  ];
  return causes.filter((found) => found !== undefined).map(({ topic, cause, remedy, workaround }) => ({
    topic,
    forModel: `The sandbox may be why this failed: ${cause}. ${workaround ?? "Only the operator can change that"}.`,
    forOperator: `The sandbox may be why a command failed: ${cause}. To lift that, ${remedy}.`,
  }));
}

/** Policy lets inspection commands run for what they read in the real home folder, so that is the one that they get. */
export function homeNotes(command: string, { stderr }: ProcessResult, { tempDirectory }: Confinement): string[] {
  const home = privateHomeIn(tempDirectory);
  if (!/(^|\s)~\//.test(command) || !/no such file/i.test(stderr.head) || !tryLstat(home)) return [];
  return [`What other commands wrote under ~ is in ${home}.`];
}

function explainNetwork(output: string, { network, mode }: Confinement): Explanation | undefined {
  if (network === "on" || !UNREACHABLE.test(output)) return undefined;
  const cause = {
    off: "commands have no network, not even loopback",
    loopback: "commands have no network, and a loopback of their own that is not the host's",
    hosts: "commands reach only the listed hosts, through the proxy in HTTPS_PROXY",
  }[network];
  const port = /(?:localhost|127\.0\.0\.1)\D{1,20}(\d{1,5})\b/.exec(output)?.[1];
  const remedy = network === "off"
    ? "set `sandbox.network: true`"
    : `add ${port ? `"127.0.0.1:${port}"` : "the host"} to \`sandbox.network\`${
      network === "hosts" || port ? "" : ", or set that to true"
    }`;
  return {
    topic: "network",
    cause,
    workaround: port
      ? "A server that the commands need has to be started by them"
      : "Trying again will not help; work with what is installed or cached",
    remedy: mode === "workspace-write" ? remedy : `use workspace-write mode and ${remedy}`,
  };
}

/** A linker that cannot make its output executable fails silently, so that shows only as exit code 126 later. */
function explainAttributes(
  output: string,
  { exitCode }: ProcessResult,
  confinement: Confinement,
): FailureCause | undefined {
  const isLikely = exitCode === CANNOT_EXECUTE || /operation not permitted|\bEPERM\b/i.test(output);
  if (!confinement.keepsAttributes || !isLikely) return undefined;
  const cause =
    `in ${confinement.mode} mode, commands cannot change a file's mode, owner or times, not even in $TMPDIR`;
  return { topic: "attributes", cause, remedy: "use workspace-write mode" };
}

function explainLock(output: string, { mounts, workspace }: Confinement): Explanation | undefined {
  const lines = output.split("\n").filter((line) =>
    /read-only file system|resource busy|\b(EROFS|EBUSY)\b/i.test(line)
  );
  const locked = mounts?.locked.map((path) => relative(workspace, path))
    .find((path) => lines.some((line) => line.includes(path)));
  if (!locked) return undefined;
  const cause = `${locked} decides what runs outside the sandbox, and is locked`;
  return { topic: "locked", cause, remedy: "use full-access mode" };
}

function explainAccess(output: string, confinement: Confinement): Explanation | undefined {
  const { mode, writable, hidden, unixSockets, mounts } = confinement;
  // To root, a folder that a mount hides seems empty.
  const missesStore = (line: string) =>
    /no such file|\bENOENT\b/i.test(line) && mounts?.withheld.some((store) => line.includes(store) && tryLstat(store));
  const lines = output.split("\n").filter((line) => REFUSED.test(line) || missesStore(line));
  for (const line of lines) {
    // The first word is the program's own name, which is often a path too.
    const named = line.replace(/^\/\S+: (?=.*: )/, "").match(/(?<![\w.~-])\/[\w.@+/-]{1,300}/g)?.at(-1);
    // The links in the commands' own home folder lead to the user's files.
    const path = named && isWithin(named, privateHomeIn(confinement.tempDirectory)) ? resolveLinksOrKeep(named) : named;
    const store = path && hidden.find((store) => isWithin(path, store));
    if (store) {
      return { topic: "readable", cause: `${store} is hidden from commands`, remedy: "add it to `sandbox.readable`" };
    }
    if (path && writable.some((folder) => isWithin(path, folder))) continue;
    if (!unixSockets && /\.sock(et)?\b/.test(line)) return UNIX_SOCKETS;
    if (mode !== "workspace-write") {
      return {
        topic: "mode",
        cause: `in ${mode} mode, commands can write only to $TMPDIR`,
        remedy: "use workspace-write mode",
      };
    }
    if (!path || /^\/(proc|sys)\//.test(path)) continue;
    // A folder that holds a credential store, as the home folder does, would be refused.
    const isTooWide = (folder: string) => hidden.some((store) => isWithin(store, folder));
    const folder = isTooWide(dirname(path)) ? path : dirname(path);
    const holdsStore = isTooWide(folder);
    return {
      topic: "writable",
      cause: `commands cannot write to ${path}`,
      remedy: `add ${
        holdsStore ? "a folder that holds no credentials" : `a folder such as ${folder}`
      } to \`sandbox.writable\``,
      workaround: "Write in the workspace, or in $TMPDIR for scratch files",
    };
  }
}

function explainKernelLimit(output: string, confinement: Confinement): FailureCause | undefined {
  const { unixSockets, backend } = confinement;
  if (!unixSockets && !backend.confinesUnixSockets && /family not supported|\bEAFNOSUPPORT\b/i.test(output)) {
    return UNIX_SOCKETS;
  }
  const ofBackend = BACKENDS[backend.name].explainFailure?.(output, confinement);
  if (ofBackend) return ofBackend;
  if (/no new privileges|out of pty devices/i.test(output)) {
    return /pty/.test(output)
      ? { topic: "pty", cause: "commands cannot open terminals", remedy: "add /dev/pts to `sandbox.writable`" }
      : { topic: "privileges", cause: "commands cannot gain privileges", remedy: "use full-access mode" };
  }
}

/** Package managers get the user's mirrors, but not the tokens that are kept in the same files. */
function explainLogin(output: string, { hidden }: Confinement): FailureCause | undefined {
  if (!/\bE(40[13]|NEEDAUTH)\b|FETCH_40[13]|401 Unauthorized|(status|status code|response code):? 401/i.test(output)) {
    return undefined;
  }
  const file = /maven|artifact/i.test(output) ? "settings.xml" : /npm|yarn/i.test(output) ? ".npmrc" : undefined;
  const store = hidden.find((path) => basename(path) === file && tryLstat(path));
  if (!store) return undefined;
  return {
    topic: "login",
    cause: `commands do not get the credentials in ${store}`,
    remedy: "add it to `sandbox.readable`",
  };
}

function explainVariables(text: string, withheld: readonly string[]): FailureCause | undefined {
  const names = withheld.filter((name) => text.includes(name)).join(", ");
  return names
    ? { topic: "env", cause: `commands do not get ${names}`, remedy: "list the name in `sandbox.env`" }
    : undefined;
}

export function controlFileNotes(changes: ControlFileChange[], workspace: string): string[] {
  return [true, false].flatMap((restored) => {
    const paths = changes.filter((change) => change.restored === restored)
      .map(({ path }) => JSON.stringify(isWithin(path, workspace) ? relative(workspace, path) : path));
    if (paths.length === 0) return [];
    const list = firstAndMore(paths, LISTED_PATHS).join(", ");
    return restored
      ? `A command changed control files, which were restored: ${list}. They decide what runs outside the sandbox. ` +
        "Git settings that start no program are kept, and `git -c name=value` sets any other for one command."
      : `A command changed control files that could not be restored: ${list}. Check them before running git here.`;
  });
}
