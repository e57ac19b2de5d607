// The seccomp filters. The first closes what the back end leaves open. The second hands calls over to the supervisor.
// Building them makes no system call.
import { type Architecture, type SystemCall, systemCallNumber } from "../../os/system_calls.ts";
import type { Confinement } from "../plan/confinement.ts";
import {
  AF_INET,
  AF_INET6,
  AF_NETLINK,
  AF_UNIX,
  EACCES,
  EAFNOSUPPORT,
  EBUSY,
  ENETUNREACH,
  ENOSYS,
  EOPNOTSUPP,
  EPERM,
  IPPROTO_IP,
  IPPROTO_IPV6,
  IPPROTO_TCP,
  SECCOMP_FILTER_FLAG_NEW_LISTENER,
  SECCOMP_SET_MODE_FILTER,
  SOCK_SEQPACKET,
  SOCK_STREAM,
  SOCK_TYPE_MASK,
  SOL_SOCKET,
} from "./constants.ts";

/** A test of an argument's low 32 bits, after a mask. */
type Condition = { argument: number; mask?: number } & ({ is: readonly number[] } | { isNot: readonly number[] });

/** If all the conditions hold, the kernel takes `action` in place of the call. */
type Rule = { call: SystemCall; action: number; when: readonly Condition[] };

/** Our own process, as a target for signals. `thread` is the cell's, which shares the commands' Landlock domain. */
export type OwnIds = {
  process: number;
  group: number;
  thread: number;
  /** Agentao itself, if the cell has a process of its own. */
  host?: { process: number; group: number };
};

type FilterSettings = Pick<Confinement, "backend" | "network" | "unixSockets" | "keepsAttributes" | "supervised">;

const ATTRIBUTE_CALLS = [
  ...["chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "lchown", "fchownat"],
  ...["utime", "utimes", "futimesat", "utimensat"],
  ...["setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr"],
] as const;

const MOUNT_CALLS = [
  ...["mount", "umount2", "pivot_root"],
  ...["open_tree", "open_tree_attr", "fsmount", "move_mount", "mount_setattr"],
] as const;

export type AttributeCall = typeof ATTRIBUTE_CALLS[number];
export type SocketCall = "socket" | "bind" | "listen" | "connect";

const NETLINK_ROUTE = 0;
const F_SETOWN = 8, F_SETOWN_EX = 15, FIOSETOWN = 0x8901, SIOCSPGRP = 0x8902, TIOCSTI = 0x5412;
const O_ACCMODE = 3, O_TRUNC = 0x200;
const FS_IOC_SETVERSION = 0x40087602, EXT4_IOC_SETVERSION = 0x40086604, FS_IOC_SET_ENCRYPTION_POLICY = 0x800c6613;
const MSG_FASTOPEN = 0x20000000, SO_REUSEPORT = 15, TCP_FASTOPEN_CONNECT = 30;
/** The options that give a packet another first hop, or that join a multicast group, which the network is told of. */
const ROUTING_OPTIONS = { [IPPROTO_IP]: [4, 35, 39, 42, 46], [IPPROTO_IPV6]: [6, 20, 42, 46, 57] };
const FS_IOC_SETFLAGS = 0x40086602, FS_IOC_FSSETXATTR = 0x401c5820, FS_IOC_ENABLE_VERITY = 0x40806685;

function listRefusals(settings: FilterSettings, own: OwnIds): Rule[] {
  return [
    // io_uring makes sockets without a system call, and the kernel's key rings are a credential store.
    ...refuse(["io_uring_setup", "keyctl", "add_key", "request_key"], ENOSYS),
    ...socketRefusals(settings),
    ...signalRefusals(own),
    ...(settings.keepsAttributes ? attributeRefusals() : []),
    ...(settings.backend.missesTruncation ? truncationRefusals() : []),
    // In a user namespace of its own, a command could otherwise take a cover off where the kernel does not lock mounts.
    ...(settings.backend.needsMounts ? refuse(MOUNT_CALLS, EPERM) : []),
  ];
}

/** The calls fail with `error`. With an `error` of 0 they do nothing, and report success. */
function refuse(calls: readonly SystemCall[], error: number, ...when: Condition[]): Rule[] {
  return calls.map((call) => ({ call, action: FAIL_WITH | error, when }));
}

function handOver(calls: readonly (AttributeCall | SocketCall)[], ...when: Condition[]): Rule[] {
  return calls.map((call) => ({ call, action: NOTIFY, when }));
}

function socketRefusals({ network, unixSockets, backend, supervised }: FilterSettings): Rule[] {
  const family = (...is: number[]) => ({ argument: 0, is });
  // A datagram socket, even one of a pair, can send to any address.
  const unconnected = { argument: 1, mask: SOCK_TYPE_MASK, isNot: [SOCK_STREAM, SOCK_SEQPACKET] };
  return [
    // Other families, such as vsock, reach past a network namespace.
    ...refuse(["socket", "socketpair"], EPERM, { argument: 0, isNot: [AF_UNIX, AF_INET, AF_INET6, AF_NETLINK] }),
    ...refuse(["socket"], EPERM, family(AF_NETLINK), { argument: 2, isNot: [NETLINK_ROUTE] }),
    ...(network === "off" ? refuse(["socket"], ENETUNREACH, family(AF_INET, AF_INET6)) : []),
    ...(unixSockets || backend.confinesUnixSockets ? [] : [
      ...refuse(["socket"], EAFNOSUPPORT, family(AF_UNIX), ...supervised.sockets ? [unconnected] : []),
      ...refuse(["socketpair"], EAFNOSUPPORT, unconnected),
    ]),
  ];
}

function signalRefusals(own: OwnIds): Rule[] {
  const ownTargets = [own.process, own.thread, -own.group, -1, ...own.host ? [own.host.process, -own.host.group] : []];
  const senders: SystemCall[] = ["kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"];
  return [
    ...refuse(senders, EPERM, { argument: 0, is: ownTargets }),
    // These name their target in memory or by a descriptor, where a filter cannot look.
    ...refuse(["pidfd_send_signal"], ENOSYS),
    ...refuse(["fcntl"], EPERM, { argument: 1, is: [F_SETOWN_EX] }),
    ...refuse(["ioctl"], EPERM, { argument: 1, is: [FIOSETOWN, SIOCSPGRP, TIOCSTI] }),
    ...refuse(["fcntl"], EPERM, { argument: 1, is: [F_SETOWN] }, { argument: 2, is: ownTargets }),
    // A CPU limit of zero ends a process as surely as a signal.
    ...refuse(["prlimit64"], EPERM, { argument: 0, isNot: [0] }),
  ];
}

/** A filter cannot read a path, so these refusals hold in the temp folder too. */
function attributeRefusals(): Rule[] {
  return [
    // `touch` sets a new file's times to the present, which they already are, so that call pretends to succeed.
    ...refuse(["utimensat"], 0, { argument: 1, is: [0] }, { argument: 2, is: [0] }),
    ...refuse([...ATTRIBUTE_CALLS, "setxattrat", "removexattrat", "file_setattr"], EPERM),
    ...inodeFlagRefusals(),
  ];
}

/** What `chattr` and its like change. These need no more than a descriptor that is open for reading. */
function inodeFlagRefusals(): Rule[] {
  const flags = [FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, FS_IOC_ENABLE_VERITY, FS_IOC_SET_ENCRYPTION_POLICY];
  return refuse(["ioctl"], EPERM, { argument: 1, is: [...flags, FS_IOC_SETVERSION, EXT4_IOC_SETVERSION] });
}

function listSupervisionRules({ supervised, backend }: FilterSettings): Rule[] {
  const newListener = { argument: 1, mask: SECCOMP_FILTER_FLAG_NEW_LISTENER, isNot: [0] };
  return [
    // The kernel refuses a second listener only while ours is open. After that, a command could answer its own calls.
    ...refuse(["seccomp"], EBUSY, { argument: 0, is: [SECCOMP_SET_MODE_FILTER] }, newListener),
    // In a detached copy of a mount, a file outside could seem to have the path of one inside.
    ...refuse(["open_tree", "open_tree_attr", "fsmount"], EPERM),
    ...(supervised.sockets ? supervisedSocketRules(backend.confinesUnixSockets ?? false) : []),
    ...(supervised.attributes ? supervisedAttributeRules() : []),
  ];
}

function supervisedSocketRules(confinesUnixSockets: boolean): Rule[] {
  const option = (level: number, ...is: number[]) => [{ argument: 1, is: [level] }, { argument: 2, is }];
  const fastOpen = (argument: number) => ({ argument, mask: MSG_FASTOPEN, isNot: [0] });
  return [
    ...handOver(["socket"], { argument: 0, is: [AF_INET, AF_INET6, ...confinesUnixSockets ? [] : [AF_UNIX]] }),
    ...handOver(["bind", "listen", "connect"]),
    // TCP Fast Open connects without `connect`, or long after it.
    ...refuse(["sendto", "sendmmsg"], EOPNOTSUPP, fastOpen(3)),
    ...refuse(["sendmsg"], EOPNOTSUPP, fastOpen(2)),
    ...refuse(["setsockopt"], EOPNOTSUPP, ...option(IPPROTO_TCP, TCP_FASTOPEN_CONNECT)),
    // With this a command could share the port of the same user's server, and take its connections. Many servers set
    // it without need, so it seems to succeed.
    ...refuse(["setsockopt"], 0, ...option(SOL_SOCKET, SO_REUSEPORT)),
    ...Object.entries(ROUTING_OPTIONS).flatMap(([level, names]) =>
      refuse(["setsockopt"], EPERM, ...option(Number(level), ...names))
    ),
  ];
}

function supervisedAttributeRules(): Rule[] {
  return [
    ...handOver(ATTRIBUTE_CALLS),
    // These came with Linux 6.13 and 6.17, so whoever uses them falls back to the older calls.
    ...refuse(["setxattrat", "removexattrat", "file_setattr"], ENOSYS),
    ...inodeFlagRefusals(),
  ];
}

/** The ways to truncate a file without opening it for writing. */
function truncationRefusals(): Rule[] {
  const withoutWriting = { mask: O_TRUNC | O_ACCMODE, is: [O_TRUNC, O_TRUNC | O_ACCMODE] };
  return [
    ...refuse(["truncate"], EACCES),
    ...refuse(["openat2"], ENOSYS),
    ...refuse(["open"], EACCES, { argument: 1, ...withoutWriting }),
    ...refuse(["openat"], EACCES, { argument: 2, ...withoutWriting }),
  ];
}

/** A classic BPF instruction. A jump goes forward by a count, or to the end of its block. */
type Instruction = { code: number; value: number; ifTrue?: number | "end"; ifFalse?: number | "end" };

const LOAD = 0x20, AND = 0x54, JUMP_IF_EQUAL = 0x15, JUMP_IF_AT_LEAST = 0x35, RETURN = 0x06;
const NUMBER_OFFSET = 0, ARCHITECTURE_OFFSET = 4, ARGUMENTS_OFFSET = 16;
const ALLOW = 0x7fff0000, NOTIFY = 0x7fc00000, FAIL_WITH = 0x00050000, X32_CALLS = 0x40000000;
const AUDIT_ARCHITECTURES = { x86_64: 0xc000003e, aarch64: 0xc00000b7 };

/** A filter as the kernel takes it: two words for each instruction. */
export type Filter = Uint32Array<ArrayBuffer>;

export function seccompFilter(settings: FilterSettings, own: OwnIds, architecture: Architecture): Filter {
  return compile(listRefusals(settings, own), architecture);
}

/** Where both filters have a rule for a call, the first one's refusal wins. */
export function supervisionFilter(settings: FilterSettings, architecture: Architecture): Filter {
  return compile(listSupervisionRules(settings), architecture);
}

function compile(rules: readonly Rule[], architecture: Architecture): Filter {
  const fail = (error: number) => ({ code: RETURN, value: FAIL_WITH | error });
  const loadNumber = { code: LOAD, value: NUMBER_OFFSET };
  const blocks: Instruction[][] = [
    // The 32-bit interfaces number their calls differently, and would pass every test below.
    [
      { code: LOAD, value: ARCHITECTURE_OFFSET },
      { code: JUMP_IF_EQUAL, value: AUDIT_ARCHITECTURES[architecture], ifTrue: "end" },
      fail(ENOSYS),
    ],
    [loadNumber, { code: JUMP_IF_AT_LEAST, value: X32_CALLS, ifFalse: "end" }, fail(ENOSYS)],
    ...rules.map(({ call, action, when }): Instruction[] => {
      const value = systemCallNumber(call, architecture);
      if (value === undefined) return [];
      return [
        loadNumber,
        { code: JUMP_IF_EQUAL, value, ifFalse: "end" },
        ...when.flatMap(compileCondition),
        { code: RETURN, value: action },
      ];
    }),
    [{ code: RETURN, value: ALLOW }],
  ];
  return Uint32Array.from(blocks.flatMap((block) =>
    block.flatMap(({ code, value, ifTrue = 0, ifFalse = 0 }, index) => {
      const distance = (jump: number | "end") => jump === "end" ? block.length - index - 1 : jump;
      return [code | distance(ifTrue) << 16 | distance(ifFalse) << 24, value];
    })
  ));
}

/** Falls through if the condition holds, and otherwise leaves the block. */
function compileCondition(condition: Condition): Instruction[] {
  const comparisons = "isNot" in condition
    ? condition.isNot.map((value): Instruction => ({ code: JUMP_IF_EQUAL, value, ifTrue: "end" }))
    : condition.is.map((value, index, values): Instruction => {
      const left = values.length - index - 1;
      return { code: JUMP_IF_EQUAL, value, ifTrue: left, ifFalse: left === 0 ? "end" : 0 };
    });
  return [
    { code: LOAD, value: ARGUMENTS_OFFSET + 8 * condition.argument },
    ...(condition.mask === undefined ? [] : [{ code: AND, value: condition.mask }]),
    ...comparisons,
  ];
}
