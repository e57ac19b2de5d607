// Raw system calls, by number, so that nothing depends on the age of the C library.

export type Architecture = "x86_64" | "aarch64";

/** Each call's number on x86-64 and on arm64, which lacks some of the old ones. */
const NUMBERS = {
  add_key: [248, 217],
  bind: [49, 200],
  capget: [125, 90],
  capset: [126, 91],
  chmod: [90],
  chown: [92],
  close: [3, 57],
  close_range: [436, 436],
  connect: [42, 203],
  eventfd2: [290, 19],
  fchmod: [91, 52],
  fchmodat: [268, 53],
  fchmodat2: [452, 452],
  fchown: [93, 55],
  fchownat: [260, 54],
  fcntl: [72, 25],
  file_setattr: [469, 469],
  fremovexattr: [199, 16],
  fsetxattr: [190, 7],
  fsmount: [432, 432],
  futimesat: [261],
  get_robust_list: [274, 100],
  getdents64: [217, 61],
  getegid: [108, 177],
  geteuid: [107, 175],
  getpgid: [121, 155],
  getsockname: [51, 204],
  getsockopt: [55, 209],
  gettid: [186, 178],
  getxattr: [191, 8],
  io_uring_setup: [425, 425],
  ioctl: [16, 29],
  keyctl: [250, 219],
  kill: [62, 129],
  landlock_add_rule: [445, 445],
  landlock_create_ruleset: [444, 444],
  landlock_restrict_self: [446, 446],
  lchown: [94],
  listen: [50, 201],
  lremovexattr: [198, 15],
  lsetxattr: [189, 6],
  mount: [165, 40],
  mount_setattr: [442, 442],
  move_mount: [429, 429],
  open: [2],
  open_tree: [428, 428],
  open_tree_attr: [467, 467],
  openat: [257, 56],
  openat2: [437, 437],
  pidfd_send_signal: [424, 424],
  pivot_root: [155, 41],
  ppoll: [271, 73],
  prctl: [157, 167],
  prlimit64: [302, 261],
  process_vm_readv: [310, 270],
  read: [0, 63],
  readlinkat: [267, 78],
  removexattr: [197, 14],
  removexattrat: [466, 466],
  request_key: [249, 218],
  rt_sigqueueinfo: [129, 138],
  rt_tgsigqueueinfo: [297, 240],
  seccomp: [317, 277],
  sendmmsg: [307, 269],
  sendmsg: [46, 211],
  sendto: [44, 206],
  setsockopt: [54, 208],
  setxattr: [188, 5],
  setxattrat: [463, 463],
  shutdown: [48, 210],
  socket: [41, 198],
  socketpair: [53, 199],
  statx: [332, 291],
  tgkill: [234, 131],
  tkill: [200, 130],
  truncate: [76, 45],
  umount2: [166, 39],
  unshare: [272, 97],
  utime: [132],
  utimensat: [280, 88],
  utimes: [235],
  wait4: [61, 260],
  waitid: [247, 95],
  write: [1, 64],
} as const;

export type SystemCall = keyof typeof NUMBERS;

export function systemCallNumber(call: SystemCall, architecture: Architecture): number | undefined {
  const numbers: readonly number[] = NUMBERS[call];
  return numbers[architecture === "x86_64" ? 0 : 1];
}

export const LIBC = "libc.so.6";
export const PR_SET_DUMPABLE = 4;
const CAPABILITY_VERSION_3 = 0x20080522;
export const AT_FDCWD = -100, AT_SYMLINK_NOFOLLOW = 0x100;
export const O_CLOEXEC = 0x80000;
export const O_PATH = 0x200000;
export const O_NOFOLLOW = Deno.build.arch === "aarch64" ? 0x8000 : 0x20000;

/** A buffer is passed by its address, and a string as a C string. */
type Argument = number | string | ArrayBufferView<ArrayBuffer>;

export type Kernel = {
  /** Returns -1 if the call fails. With numbers alone it works even after the `ffi` permission has been revoked. */
  call(call: SystemCall, ...args: Argument[]): number;
  /** Like `call`, but a failure is the negative `errno`. */
  attempt(call: SystemCall, ...args: Argument[]): number;
  /** Throws if the call fails. */
  demand(call: SystemCall, ...args: Argument[]): number;
  /** Opens the path, passes the descriptor to `use` and closes it. Undefined if the path cannot be opened. */
  withOpen<T>(path: string, flags: number, use: (descriptor: number) => T): T | undefined;
  [Symbol.dispose](): void;
};

export function addressOf(buffer: ArrayBufferView<ArrayBuffer>): bigint {
  return Deno.UnsafePointer.value(Deno.UnsafePointer.of(buffer));
}

export function cString(text: string): Uint8Array<ArrayBuffer> {
  return new TextEncoder().encode(`${text}\0`);
}

/** The calling thread's first 32 capabilities, one bit each. */
export function readCapabilities(kernel: Kernel): number {
  const held = new Uint32Array(6);
  kernel.demand("capget", capabilityHeader(), held);
  return held[0] ?? 0;
}

export function capabilityHeader(): Uint32Array<ArrayBuffer> {
  return Uint32Array.of(CAPABILITY_VERSION_3, 0);
}

export function openKernel(): Kernel {
  const library = Deno.dlopen(LIBC, {
    syscall: { parameters: ["i64", "i64", "i64", "i64", "i64", "i64", "i64"], result: "i32" },
    __errno_location: { parameters: [], result: "pointer" },
  });
  const errnoAddress = library.symbols.__errno_location() as Deno.PointerObject;
  const errno = new Int32Array(Deno.UnsafePointerView.getArrayBuffer(errnoAddress, 4));
  // Once only its address is used, nothing else would keep a buffer from being collected before the call.
  const inUse: unknown[] = [];

  function call(name: SystemCall, ...args: Argument[]): number {
    const [a = 0n, b = 0n, c = 0n, d = 0n, e = 0n, f = 0n] = args.map((argument) => {
      if (typeof argument === "number") return BigInt(argument);
      const buffer = typeof argument === "string" ? cString(argument) : argument;
      inUse.push(buffer);
      return addressOf(buffer);
    });
    const result = library.symbols.syscall(BigInt(systemCallNumber(name, Deno.build.arch) ?? -1), a, b, c, d, e, f);
    inUse.length = 0;
    return result;
  }

  return {
    call,
    attempt(name, ...args) {
      const result = call(name, ...args);
      return result < 0 ? -(errno[0] ?? 1) : result;
    },
    demand(name, ...args) {
      const result = call(name, ...args);
      if (result < 0) throw new Error(`the kernel refused ${name}`);
      return result;
    },
    withOpen(path, flags, use) {
      const descriptor = call("openat", AT_FDCWD, path, flags | O_CLOEXEC);
      if (descriptor < 0) return undefined;
      try {
        return use(descriptor);
      } finally {
        call("close", descriptor);
      }
    },
    [Symbol.dispose]: () => library.close(),
  };
}
