// What the model and the operator are told after a command: which setting would help if the sandbox is likely why it
// failed, and which control files it changed.
import { dirname, relative } from "node:path";
import { isWithin } from "../base/paths.ts";
import type { ProcessResult } from "../core/ports/capabilities.ts";
import type { Outcome } from "./cell/saved_tree.ts";
import type { Confinement } from "./confinement.ts";
import { ABI } from "./linux/landlock.ts";

/** `setting` is what the operator is told about once. */
export type FailureNote = { setting: string; text: string };

type Limits = Pick<
  Confinement,
  "mode" | "network" | "writable" | "hidden" | "unixSockets" | "landlockAbi" | "keepsAttributes"
>;

const LOOKED_AT_CHARACTERS = 4_000;
const LISTED_PATHS = 8;
const CANNOT_EXECUTE = 126;

export function failureNotes(
  command: string,
  result: ProcessResult,
  limits: Limits,
  withheld: readonly string[],
): FailureNote[] {
  if (limits.mode === "full-access") return [];
  const output = [result.stdout, result.stderr]
    .flatMap(({ head, tail }) => [head.slice(0, LOOKED_AT_CHARACTERS), (tail || head).slice(-LOOKED_AT_CHARACTERS)])
    .join("\n");
  const notes = [
    networkNote(output, limits),
    attributeNote(output, result, limits) ??
      (result.exitCode === CANNOT_EXECUTE ? undefined : accessNote(output, limits)),
    kernelNote(output, limits),
    variableNote(`${command}\n${output}`, withheld),
  ];
  return notes.filter((note) => note !== undefined);
}

function note(setting: string, cause: string, remedy: string): FailureNote {
  return { setting, text: `The sandbox may be why a command failed: ${cause}. To lift that, ${remedy}.` };
}

function networkNote(output: string, { network, mode }: Limits): FailureNote | undefined {
  const unreachable =
    /not resolve|name resolution|service not known|no such host|network is unreachable|EAI_AGAIN|ENOTFOUND|ENETUNREACH|connection refused|ECONNREFUSED|(couldn't|could not|failed to) connect|tunnel failed|not in sandbox\.network/i;
  if (network === "on" || !unreachable.test(output)) return undefined;
  const cause = {
    off: "commands have no network, not even loopback",
    loopback: "commands have no network, and a loopback of their own that is not the host's",
    hosts: "commands reach only the listed hosts, through the proxy in HTTPS_PROXY",
  }[network];
  const remedy = network === "hosts" ? "add the host to `sandbox.network`" : "set `sandbox.network: true`";
  return note("network", cause, mode === "workspace-write" ? remedy : `use workspace-write mode and ${remedy}`);
}

/** A linker says nothing when it cannot make its output executable. */
function attributeNote(output: string, { exitCode }: ProcessResult, limits: Limits): FailureNote | undefined {
  const isLikely = exitCode === CANNOT_EXECUTE || /operation not permitted|EPERM/i.test(output);
  if (!limits.keepsAttributes || !isLikely) return undefined;
  const cause = `in ${limits.mode} mode, commands cannot change a file's mode, owner or times, not even in $TMPDIR`;
  return note("attributes", cause, "use workspace-write mode");
}

function accessNote(output: string, { mode, writable, hidden, unixSockets }: Limits): FailureNote | undefined {
  const lines = output.split("\n").filter((line) => /permission denied|EACCES|operation not permitted/i.test(line));
  for (const line of lines) {
    // The first word is the program's own name, which is often a path too.
    const path = line.replace(/^\/\S+: (?=.*: )/, "").match(/(?<![\w.~-])\/[\w.@+/-]{1,300}/g)?.at(-1);
    const store = path && hidden.find((store) => isWithin(path, store));
    if (store) return note("readable", `${store} is hidden from commands`, "add it to `sandbox.readable`");
    if (path && writable.some((folder) => isWithin(path, folder))) continue;
    if (!unixSockets && /\.sock(et)?\b/.test(line)) return UNIX_SOCKETS;
    if (mode !== "workspace-write") {
      return note("mode", `in ${mode} mode, commands can write only to $TMPDIR`, "use workspace-write mode");
    }
    if (!path || /^\/(proc|sys)\//.test(path)) continue;
    const folder = dirname(path) === "/" ? path : dirname(path);
    return note(
      "writable",
      `commands cannot write to ${path}`,
      `add a folder such as ${folder} to \`sandbox.writable\``,
    );
  }
}

const UNIX_SOCKETS: FailureNote = {
  setting: "unix_sockets",
  text:
    "The sandbox may be why a command failed: Unix sockets are closed. To lift that, set `sandbox.unix_sockets: true`.",
};

function kernelNote(output: string, { unixSockets, landlockAbi }: Limits): FailureNote | undefined {
  if (!unixSockets && landlockAbi < ABI.unixSockets && /family not supported|EAFNOSUPPORT/i.test(output)) {
    return UNIX_SOCKETS;
  }
  if (landlockAbi === 1 && /cross-device link|EXDEV/i.test(output)) {
    return note(
      "abi",
      "this kernel's Landlock lets no file move between folders",
      "use Linux 5.19 or full-access mode",
    );
  }
  if (/no new privileges|out of pty devices/i.test(output)) {
    return /pty/.test(output)
      ? note("pty", "commands cannot open terminals", "add /dev/pts to `sandbox.writable`")
      : note("privileges", "commands cannot gain privileges", "use full-access mode");
  }
}

function variableNote(text: string, withheld: readonly string[]): FailureNote | undefined {
  const names = withheld.filter((name) => text.includes(name)).join(", ");
  return names ? note("env", `commands do not get ${names}`, "list the name in `sandbox.env`") : undefined;
}

export function controlFileNotes(outcomes: Outcome[], workspace: string): string[] {
  return [true, false].flatMap((restored) => {
    const paths = outcomes.filter((outcome) => outcome.restored === restored)
      .map(({ path }) => JSON.stringify(isWithin(path, workspace) ? relative(workspace, path) : path));
    if (paths.length === 0) return [];
    const more = paths.length > LISTED_PATHS ? ` and ${paths.length - LISTED_PATHS} more` : "";
    const list = paths.slice(0, LISTED_PATHS).join(", ") + more;
    return restored
      ? `A command changed control files, which were restored: ${list}. They decide what runs outside the sandbox, ` +
        "so only full-access mode may change them; `git -c name=value` sets an option for one command."
      : `A command changed control files that could not be restored: ${list}. Check them before running git here.`;
  });
}
