import { openKernel } from "../../os/system_calls.ts";

const O_WRONLY = 1;

/** Makes our user and group stand for themselves in the new user namespace of a process. */
export function mapOwnIds(pid: number): void {
  using kernel = openKernel();
  // Deno's own calls for these would need two more permission flags from a program that embeds us.
  const [user, group] = [kernel.call("geteuid") >>> 0, kernel.call("getegid") >>> 0];
  const files = { setgroups: "deny", gid_map: `${group} ${group} 1`, uid_map: `${user} ${user} 1` };
  for (const [name, text] of Object.entries(files)) {
    const written = kernel.withOpen(
      `/proc/${pid}/${name}`,
      O_WRONLY,
      (file) => kernel.call("write", file, text, text.length),
    );
    if (written !== text.length) throw new Error(`the kernel refused to write ${name}`);
  }
}
