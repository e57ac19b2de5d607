// Lets a long-lived Linux process of our own start afresh, which is the only way to be rid of leaked descriptors.
import { tryReadDir } from "../files.ts";
import { addressOf, cString, LIBC, openKernel } from "../system_calls.ts";

const RLIMIT_NOFILE = 7;

export function descriptorUse(): { open: number; limit: number } {
  using kernel = openKernel();
  const limits = new BigUint64Array(2);
  const isKnown = kernel.call("prlimit64", 0, RLIMIT_NOFILE, 0, limits) === 0;
  return { open: tryReadDir("/proc/self/fd").length, limit: isKnown ? Number(limits[0]) : Infinity };
}

/** Runs this program again in this process, with the same arguments and variables. It keeps its id and its streams. */
export function replaceProcess(): never {
  const commandLine = Deno.readFileSync("/proc/self/cmdline");
  const starts = [...commandLine.keys()].filter((index) => index === 0 || commandLine[index - 1] === 0);
  // The pointers and the strings share a buffer, which keeps the strings alive during the call.
  const pointerBytes = 8 * (starts.length + 1);
  const argv = new Uint8Array(pointerBytes + commandLine.length);
  argv.set(commandLine, pointerBytes);
  const pointers = starts.map((start) => addressOf(argv) + BigInt(pointerBytes + start));
  new BigUint64Array(argv.buffer, 0, starts.length).set(pointers);
  const libc = Deno.dlopen(LIBC, { execv: { parameters: ["buffer", "buffer"], result: "i32" } });
  libc.symbols.execv(cString(Deno.execPath()), argv);
  libc.close();
  throw new Error(`${Deno.execPath()} could not be started again`);
}
