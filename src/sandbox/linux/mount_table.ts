import { openKernel } from "../../os/system_calls.ts";

/** A mount, and those of its flags that a remount has to repeat. */
export type MountEntry = { path: string; flags: number };

export const MS_NODEV = 4;
const KEPT_FLAGS: Record<string, number> = { nosuid: 2, nodev: MS_NODEV, noexec: 8, nosymfollow: 256 };
const O_RDONLY = 0;

/** This process's mounts, by path. Of several at one path, the one on top counts. */
export function readMountTable(): MountEntry[] {
  return parseMountTable(readKernelFile("/proc/self/mountinfo"));
}

/** Only gVisor's own file systems have this option. */
export function isGvisor(): boolean {
  return /\bdentry_cache_limit=/.test(readKernelFile("/proc/self/mountinfo"));
}

export function parseMountTable(mountinfo: string): MountEntry[] {
  const mounts = new Map<string, MountEntry>();
  for (const line of mountinfo.split("\n").filter(Boolean)) {
    const [escaped = "", options = ""] = line.split(" ").slice(4);
    const path = escaped.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(parseInt(octal, 8)));
    mounts.set(path, { path, flags: options.split(",").reduce((flags, name) => flags | (KEPT_FLAGS[name] ?? 0), 0) });
  }
  return [...mounts.values()];
}

/** Deno itself opens /proc only under `--allow-all`, which a program that embeds us need not have. */
function readKernelFile(path: string): string {
  using kernel = openKernel();
  const text = kernel.withOpen(path, O_RDONLY, (file) => {
    const [decoder, buffer] = [new TextDecoder(), new Uint8Array(1 << 14)];
    let read = "";
    for (let length; (length = kernel.demand("read", file, buffer, buffer.length)) > 0;) {
      read += decoder.decode(buffer.subarray(0, length), { stream: true });
    }
    return read;
  });
  if (text === undefined) throw new Error(`${path} cannot be read`);
  return text;
}
