// Runs the platform suite on Deno for Windows, under Wine. Debian 12's Wine cannot start Deno, so Debian 13's runs in a
// root folder of its own, with no network but loopback.
import { join } from "node:path";
import { run, runQuietly } from "../shell.ts";
import { unpackDebian } from "./debian.ts";
import { writePayload } from "./payload.ts";
import { PLATFORM_SUITE } from "./suites.ts";

const WINE = "/usr/lib/wine/wine64";
const ENTER = `ip link set lo up && mkdir -p "$0/proc" "$0/dev" "$0/tmp" "$0/root" &&
mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$0" "$@"`;

/** Returns whether the tests passed. */
export async function testUnderWine(scratch: string, testArguments: readonly string[]): Promise<boolean> {
  const system = await unpackDebian({
    name: "wine",
    release: "trixie",
    packages: ["wine", "wine64", "dash", "coreutils"],
    withDependencies: true,
    keepsScriptsOf: "libwine",
  });
  const tree = join(scratch, "root");
  await runQuietly("Copying Wine", ["cp", "-a", system, tree]);
  for (const name of ["bin", "lib", "lib64"]) await Deno.symlink(`usr/${name}`, join(tree, name));
  const { argv, env } = await writePayload({
    folder: join(tree, "agentao"),
    seenAs: "Z:/agentao",
    target: "x86_64-pc-windows-msvc",
    suites: [PLATFORM_SUITE],
  });
  // Without the library that the package's script makes, Wine hangs at its first start.
  const script = `/DEBIAN/postinst configure 2>/dev/null; ${WINE} wineboot --init >/dev/null 2>&1; ${WINE} "$@" 2>&1`;
  // The process namespace ends Wine's server with the tests.
  const namespaces = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child"];
  return await run([...namespaces, "sh", "-c", ENTER, tree, "sh", "-c", script, "sh", ...argv, ...testArguments], {
    clearEnv: true,
    env: { ...env, PATH: "/usr/bin:/usr/sbin:/bin:/sbin", HOME: "/root", WINEDEBUG: "-all" },
  }).then(() => true, () => false);
}
