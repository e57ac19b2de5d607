// The macOS back end. Each command is started through `sandbox-exec`; the cell itself is not confined.
import { unlessFailing } from "../../os/files.ts";
import type { Confinement } from "../plan/confinement.ts";
import type { Backend } from "./backend.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

/** User and group lookup, the temp folder's name, logging and power state. None can start a program or open a key chain. */
const SERVICES = [
  "com.apple.system.opendirectoryd.libinfo",
  "com.apple.system.opendirectoryd.membership",
  "com.apple.bsd.dirhelper",
  "com.apple.system.logger",
  "com.apple.system.notification_center",
  "com.apple.PowerManagement.control",
];

/** Name lookup and certificate checks. */
const NETWORK_SERVICES = [
  "com.apple.SystemConfiguration.configd",
  "com.apple.SystemConfiguration.DNSConfiguration",
  "com.apple.networkd",
  "com.apple.trustd",
  "com.apple.trustd.agent",
];

const DEVICES = ["/dev/null", "/dev/zero", "/dev/tty", "/dev/ptmx", "/dev/dtracehelper"];

/** Apple's `mktemp` ignores TMPDIR, and makes names such as `tmp.a1B2c3D4e5` in the user's temp folder. */
const MKTEMP_NAMES = `^/private/var/folders/[^/]+/[^/]+/T/[^/]+\\.${"[A-Za-z0-9]".repeat(8)}[A-Za-z0-9]*(/|$)`;

export const seatbelt: Backend = {
  probe() {
    if (Deno.build.os !== "darwin") return undefined;
    // A profile cannot be applied inside another one, so it is not enough that the program is installed.
    const args = ["-p", "(version 1)(allow default)", "/usr/bin/true"];
    const works = unlessFailing(() => new Deno.Command(SANDBOX_EXEC, { args, clearEnv: true }).outputSync().success);
    return works ? { closesNetwork: true } : undefined;
  },
  launcher: seatbeltLauncher,
  listGaps: ({ runsCommands }) =>
    runsCommands ? ["Commands can change what `mktemp` has made for this user's other programs."] : [],
};

/** Paths are passed as parameters of the profile, so that no path can inject a rule. */
export function seatbeltLauncher(
  { writable, hidden, network, unixSockets }: Pick<Confinement, "writable" | "hidden" | "network" | "unixSockets">,
): string[] {
  const each = (filter: string, values: string[]) => values.map((value) => `(${filter} "${value}")`).join(" ");
  const below = (name: string, paths: readonly string[]) =>
    paths.map((_, index) => `(subpath (param "${name}${index}"))`);
  const define = (name: string, paths: readonly string[]) => paths.map((path, index) => `-D${name}${index}=${path}`);
  // Of the rules that match, the last one decides.
  const profile = [
    "(version 1)",
    "(deny default)",
    "(allow process-exec process-fork file-read* sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty)",
    "(allow signal process-info* (target same-sandbox))",
    '(deny sysctl-read (sysctl-name-prefix "kern.procargs"))',
    `(allow mach-lookup ${each("global-name", SERVICES)})`,
    // Java asks for the kind of processor by writing to this name.
    '(allow sysctl-write (sysctl-name "kern.grade_cputype"))',
    "(allow user-preference-read)",
    '(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))',
    `(allow file-write* (regex #"${MKTEMP_NAMES}"))`,
    `(allow file-write-data file-ioctl ${each("literal", DEVICES)} (subpath "/dev/fd"))`,
    ...below("WRITABLE", writable).map((path) =>
      `(allow file-write* network-bind network-inbound network-outbound ${path})`
    ),
    "(allow system-socket (socket-domain AF_UNIX))",
    ...(unixSockets ? ["(allow network-outbound (remote unix-socket))"] : []),
    ...(network !== "on" ? [] : [
      "(allow system-socket)",
      "(allow network-bind network-inbound (local ip))",
      '(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))',
      `(allow mach-lookup ${each("global-name", NETWORK_SERVICES)})`,
    ]),
    ...below("HIDDEN", hidden).map((path) => `(deny file-read-data file-write* file-link ${path})`),
  ];
  return [SANDBOX_EXEC, "-p", profile.join("\n"), ...define("WRITABLE", writable), ...define("HIDDEN", hidden), "--"];
}
