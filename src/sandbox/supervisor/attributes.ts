// Changes of a file's mode, owner, times and extended attributes, which Landlock does not cover.
import { AT_FDCWD, AT_SYMLINK_NOFOLLOW, type Kernel } from "../../os/system_calls.ts";
import { E2BIG, EINVAL, ENOENT, EOPNOTSUPP, EPERM } from "../linux/constants.ts";
import type { AttributeCall } from "../linux/seccomp.ts";
import { toCString } from "./byte_strings.ts";
import type { Call } from "./call.ts";
import { CallFailure } from "./listener.ts";
import type { SupervisorTask } from "./task.ts";
import { locate, pathOfDescriptor, withinAny } from "./writable_folders.ts";

const AT_EMPTY_PATH = 0x1000;
const MAX_ATTRIBUTE_BYTES = 65_536;
const STATX_TYPE = 1, S_IFMT = 0xf000, S_IFLNK = 0xa000, STATX_MODE_OFFSET = 28;
/** Pipes, sockets and files in memory are in no folder, and belong to whoever holds them. */
const IN_NO_FOLDER = /^(pipe:\[|socket:\[|\/memfd:)/;

/** Pins the file that a call names. */
type Target = (call: Call) => number;

/** Makes the change on the pinned file, and returns the call's result. */
type Change = (call: Call, file: number) => number;

/** Reads the two times of a call, as `utimensat` takes them. */
type TimesReader = (call: Call, argument: number) => ArrayBufferView<ArrayBuffer>;

export function attributeHandlers(
  kernel: Kernel,
  { writable, sharedMemory }: Pick<SupervisorTask, "writable" | "sharedMemory">,
): Record<AttributeCall, (call: Call) => number> {
  const isWritable = withinAny(writable);
  const procPath = (file: number) => toCString(pathOfDescriptor(file));

  const serve = (target: Target, change: Change) => (call: Call) => {
    const file = target(call);
    const location = locate(kernel, file);
    const isShared = sharedMemory && location.startsWith("/dev/shm/");
    if (!isWritable(location) && !isShared && !IN_NO_FOLDER.test(location)) return -EPERM;
    call.confirmCaller();
    return change(call, file);
  };

  const mode = (argument: number): Change => (call, file) =>
    kernel.attempt("fchmodat", AT_FDCWD, procPath(file), call.integer(argument));
  // Before Linux 6.6, some file systems would change the mode of the link itself.
  const modeUnlessLink: Change = (call, file) => isLink(kernel, file) ? -EOPNOTSUPP : mode(2)(call, file);
  const owner = (argument: number): Change => (call, file) =>
    kernel.attempt("fchownat", file, toCString(""), call.integer(argument), call.integer(argument + 1), AT_EMPTY_PATH);
  const times = (argument: number, read: TimesReader): Change => (call, file) =>
    kernel.attempt("utimensat", file, toCString(""), call.isNull(argument) ? 0 : read(call, argument), AT_EMPTY_PATH);
  const setAttribute: Change = (call, file) => {
    const size = call.integer(3) >>> 0;
    if (size > MAX_ATTRIBUTE_BYTES) return -E2BIG;
    const [name, value] = [call.string(1), call.bytes(2, size)];
    return kernel.attempt("setxattr", procPath(file), toCString(name), value, size, call.integer(4));
  };
  const removeAttribute: Change = (call, file) =>
    kernel.attempt("removexattr", procPath(file), toCString(call.string(1)));

  return {
    chmod: serve(byPath, mode(1)),
    fchmod: serve(byDescriptor, mode(1)),
    fchmodat: serve(inFolder(), mode(2)),
    fchmodat2: serve(inFolder(3), modeUnlessLink),
    chown: serve(byPath, owner(1)),
    lchown: serve(byLinkPath, owner(1)),
    fchown: serve(byDescriptor, owner(1)),
    fchownat: serve(inFolder(4), owner(2)),
    utime: serve(byPath, times(1, readSeconds)),
    utimes: serve(byPath, times(1, readMicroseconds)),
    futimesat: serve(orDescriptor(inFolder()), times(2, readMicroseconds)),
    utimensat: serve(orDescriptor(inFolder(3)), times(2, readNanoseconds)),
    setxattr: serve(byPath, setAttribute),
    lsetxattr: serve(byLinkPath, setAttribute),
    fsetxattr: serve(byDescriptor, setAttribute),
    removexattr: serve(byPath, removeAttribute),
    lremovexattr: serve(byLinkPath, removeAttribute),
    fremovexattr: serve(byDescriptor, removeAttribute),
  };
}

function pin(call: Call, folder: number, pathArgument: number, flags: number): number {
  if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) throw new CallFailure(EINVAL);
  const path = call.string(pathArgument);
  if (path === "" && !(flags & AT_EMPTY_PATH)) throw new CallFailure(ENOENT);
  return call.pinPath(folder, path, !(flags & AT_SYMLINK_NOFOLLOW));
}

const byPath: Target = (call) => pin(call, AT_FDCWD, 0, 0);
const byLinkPath: Target = (call) => pin(call, AT_FDCWD, 0, AT_SYMLINK_NOFOLLOW);
const byDescriptor: Target = (call) => call.pinDescriptor(call.integer(0));

/** For the calls that begin with a folder's descriptor and a path. */
function inFolder(flagsArgument?: number): Target {
  return (call) => pin(call, call.integer(0), 1, flagsArgument === undefined ? 0 : call.integer(flagsArgument));
}

/** For the calls that change the descriptor's own file if the path is null. */
function orDescriptor(target: Target): Target {
  return (call) => call.isNull(1) ? byDescriptor(call) : target(call);
}

const readNanoseconds: TimesReader = (call, argument) => call.bytes(argument, 32);

const readMicroseconds: TimesReader = (call, argument) =>
  new BigInt64Array(call.bytes(argument, 32).buffer).map((value, index) => index % 2 === 1 ? value * 1000n : value);

const readSeconds: TimesReader = (call, argument) => {
  const [accessed = 0n, modified = 0n] = new BigInt64Array(call.bytes(argument, 16).buffer);
  return BigInt64Array.of(accessed, 0n, modified, 0n);
};

function isLink(kernel: Kernel, file: number): boolean {
  const status = new DataView(new ArrayBuffer(256));
  kernel.call("statx", file, "", AT_EMPTY_PATH, STATX_TYPE, status);
  return (status.getUint16(STATX_MODE_OFFSET, true) & S_IFMT) === S_IFLNK;
}
