// The seccomp filter closes what the back end leaves open. Building it makes no system call.
import { type Architecture, type SystemCall, systemCallNumber } from "../../os/system_calls.ts";
import type { Confinement } from "../plan/confinement.ts";

/** A test of an argument's low 32 bits, after a mask. */
type Condition = { argument: number; mask?: number } & ({ is: readonly number[] } | { isNot: readonly number[] });

/** If all the conditions hold, the call is skipped and fails with `error`. An `error` of 0 reports success. */
type Refusal = { call: SystemCall; error: number; when?: readonly Condition[] };

/** Our own process, as a target for signals. `thread` is the cell's, which shares the commands' Landlock domain. */
export type OwnIds = { process: number; group: number; thread: number };

type FilterSettings = Pick<Confinement, "backend" | "network" | "unixSockets" | "keepsAttributes">;

const EPERM = 1, EACCES = 13, ENOSYS = 38, EAFNOSUPPORT = 97, ENETUNREACH = 101;
const AF_UNIX = 1, AF_INET = 2, AF_INET6 = 10, AF_NETLINK = 16;
const SOCK_STREAM = 1, SOCK_SEQPACKET = 5, SOCK_TYPE_MASK = 0xf, NETLINK_ROUTE = 0;
const F_SETOWN = 8, F_SETOWN_EX = 15, FIOSETOWN = 0x8901, SIOCSPGRP = 0x8902, TIOCSTI = 0x5412;
const O_ACCMODE = 3, O_TRUNC = 0x200;
const FS_IOC_SETFLAGS = 0x40086602, FS_IOC_FSSETXATTR = 0x401c5820, FS_IOC_ENABLE_VERITY = 0x40806685;

function listRefusals(settings: FilterSettings, own: OwnIds): Refusal[] {
  return [
    // io_uring makes sockets without a system call, and the kernel's key rings are a credential store.
    ...refuse(["io_uring_setup", "keyctl", "add_key", "request_key"], ENOSYS),
    ...socketRefusals(settings),
    ...signalRefusals(own),
    ...(settings.keepsAttributes ? attributeRefusals() : []),
    ...(settings.backend.missesTruncation ? truncationRefusals() : []),
  ];
}

function refuse(calls: SystemCall[], error: number, ...when: Condition[]): Refusal[] {
  return calls.map((call) => ({ call, error, when }));
}

function socketRefusals({ network, unixSockets, backend }: FilterSettings): Refusal[] {
  const family = (...is: number[]) => ({ argument: 0, is });
  // A datagram socket from a pair can still send to any address.
  const unconnected = { argument: 1, mask: SOCK_TYPE_MASK, isNot: [SOCK_STREAM, SOCK_SEQPACKET] };
  return [
    // Other families, such as vsock, reach past a network namespace.
    ...refuse(["socket", "socketpair"], EPERM, { argument: 0, isNot: [AF_UNIX, AF_INET, AF_INET6, AF_NETLINK] }),
    ...refuse(["socket"], EPERM, family(AF_NETLINK), { argument: 2, isNot: [NETLINK_ROUTE] }),
    ...(network === "off" ? refuse(["socket"], ENETUNREACH, family(AF_INET, AF_INET6)) : []),
    ...(unixSockets || backend.confinesUnixSockets ? [] : [
      ...refuse(["socket"], EAFNOSUPPORT, family(AF_UNIX)),
      ...refuse(["socketpair"], EAFNOSUPPORT, unconnected),
    ]),
  ];
}

function signalRefusals(own: OwnIds): Refusal[] {
  const ownTargets = [own.process, own.thread, -own.group, -1];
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
function attributeRefusals(): Refusal[] {
  return [
    // `touch` sets a new file's times to the present, which they already are, so that call pretends to succeed.
    ...refuse(["utimensat"], 0, { argument: 1, is: [0] }, { argument: 2, is: [0] }),
    ...refuse(["utime", "utimes", "futimesat", "utimensat"], EPERM),
    ...refuse(["chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "lchown", "fchownat"], EPERM),
    ...refuse(["setxattr", "lsetxattr", "fsetxattr", "setxattrat", "file_setattr"], EPERM),
    ...refuse(["removexattr", "lremovexattr", "fremovexattr", "removexattrat"], EPERM),
    ...refuse(["ioctl"], EPERM, { argument: 1, is: [FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, FS_IOC_ENABLE_VERITY] }),
  ];
}

/** The ways to truncate a file without opening it for writing. */
function truncationRefusals(): Refusal[] {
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
const ALLOW = 0x7fff0000, FAIL_WITH = 0x00050000, X32_CALLS = 0x40000000;
const AUDIT_ARCHITECTURES = { x86_64: 0xc000003e, aarch64: 0xc00000b7 };

/** The filter as the kernel takes it: two words for each instruction. */
export function seccompFilter(
  settings: FilterSettings,
  own: OwnIds,
  architecture: Architecture,
): Uint32Array<ArrayBuffer> {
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
    ...listRefusals(settings, own).map(({ call, error, when = [] }): Instruction[] => {
      const value = systemCallNumber(call, architecture);
      if (value === undefined) return [];
      return [
        loadNumber,
        { code: JUMP_IF_EQUAL, value, ifFalse: "end" },
        ...when.flatMap(compileCondition),
        fail(error),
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
