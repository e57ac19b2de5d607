import { AT_FDCWD, type Kernel } from "../../os/system_calls.ts";
import { type ByteString, fromBytes, fromText, PATH_MAX, toCString } from "./byte_strings.ts";
import { orFail } from "./listener.ts";

const link = new Uint8Array(PATH_MAX);

/** The path by which a system call reaches the very file that our descriptor has pinned. */
export function pathOfDescriptor(descriptor: number): string {
  return `/proc/self/fd/${descriptor}`;
}

/** Where the kernel says that a pinned file is. Commands can move no file out of a writable folder, or into one. */
export function locate(kernel: Kernel, pinned: number): ByteString {
  const length = orFail(kernel.attempt("readlinkat", AT_FDCWD, toCString(pathOfDescriptor(pinned)), link, link.length));
  return fromBytes(link.subarray(0, length));
}

/** Returns a test of whether a location is one of the folders, or lies below one. */
export function withinAny(folders: readonly string[]): (location: ByteString) => boolean {
  const prefixes = folders.map((folder) => fromText(folder).replace(/\/?$/, "/"));
  return (location) => prefixes.some((prefix) => `${location}/`.startsWith(prefix));
}
