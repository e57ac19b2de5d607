// Runs the sandbox's suites on Debian 12's own kernel, Linux 6.1, under QEMU. It needs no KVM and has no network.
import { join } from "node:path";
import { shellQuoted } from "../../src/base/text.ts";
import { runQuietly } from "../shell.ts";
import { unpackDebian } from "./debian.ts";
import { writePayload } from "./payload.ts";
import { PLATFORM_SUITE, SANDBOX_SUITES, SUPERVISOR_SUITES } from "./suites.ts";

export type VirtualMachine = { architecture: "amd64" | "arm64"; hasLandlock: boolean };

const ARCHITECTURES = {
  amd64: { target: "x86_64-unknown-linux-gnu", console: "ttyS0", qemu: ["qemu-system-x86_64", "-cpu", "max"] },
  arm64: {
    target: "aarch64-unknown-linux-gnu",
    console: "ttyAMA0",
    qemu: ["qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a72"],
  },
} as const;

/** The ordinary-work suite skips the toolchains that are not here. */
const PACKAGES = [
  "bash",
  "busybox-static",
  "coreutils",
  "curl",
  "dash",
  "git",
  "grep",
  "perl-base",
  "sed",
  "util-linux",
];
const ENDING = "The tests ended with exit code";

/** Returns whether the tests passed. */
export async function testInVirtualMachine(
  { architecture, hasLandlock }: VirtualMachine,
  scratch: string,
  testArguments: readonly string[],
): Promise<boolean> {
  const { target, console: serialPort, qemu: [emulator, ...machine] } = ARCHITECTURES[architecture];
  const system = await unpackDebian({
    name: `system-${architecture}`,
    release: "bookworm",
    architecture,
    // The cloud kernel has NVMe and ext4 built in, so it needs no initial RAM disk.
    packages: [...PACKAGES, `linux-image-cloud-${architecture}`],
    withDependencies: true,
  });
  const [tree, disk] = [join(scratch, "root"), join(scratch, "disk.img")];
  await runQuietly("Copying the system", ["cp", "-a", system, tree]);
  const suites = [PLATFORM_SUITE, ...SANDBOX_SUITES, ...SUPERVISOR_SUITES];
  const { argv, env } = await writePayload({ folder: join(tree, "agentao"), seenAs: "/agentao", target, suites });
  const variables = Object.entries(env).map((variable) => variable.join("="));
  await Deno.writeTextFile(join(tree, "init"), initScript(["env", ...variables, ...argv, ...testArguments]), {
    mode: 0o755,
  });
  await runQuietly("Making the disk", ["/sbin/mke2fs", "-q", "-t", "ext4", "-d", tree, disk, "3G"]);

  const kernel = [...Deno.readDirSync(join(system, "boot"))].find(({ name }) => name.startsWith("vmlinuz-"))!.name;
  const boot = `root=/dev/nvme0n1 rootwait rw console=${serialPort} init=/init quiet panic=-1 mitigations=off`;
  const args = [
    ...[...machine, "-m", "3G", "-nographic", "-nic", "none", "-no-reboot"],
    ...["-drive", `file=${disk},format=raw,if=none,id=disk,cache=unsafe`, "-device", "nvme,drive=disk,serial=1"],
    ...["-kernel", join(system, "boot", kernel), "-append", hasLandlock ? boot : `${boot} lsm=yama`],
  ];
  const child = new Deno.Command(emulator, { args, stdin: "null", stdout: "piped" }).spawn();
  let output = "";
  for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
    output += text;
    await Deno.stdout.write(new TextEncoder().encode(text));
  }
  await child.status;
  return output.includes(`${ENDING} 0`);
}

function initScript(command: readonly string[]): string {
  return `#!/bin/bash
export PATH=/usr/bin:/bin:/usr/sbin:/sbin HOME=/root
mkdir -p /proc /sys /dev /tmp /root && chmod 1777 /tmp
busybox mount -t proc proc /proc && busybox mount -t sysfs sys /sys && busybox mount -t devtmpfs dev /dev
mkdir /dev/shm && busybox mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd && ln -s fd/0 /dev/stdin && ln -s fd/1 /dev/stdout && ln -s fd/2 /dev/stderr
echo "127.0.0.1 localhost" >/etc/hosts && busybox ip link set lo up
printf "%s\\n" root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/nonexistent:/bin/sh >/etc/passwd && chmod 755 /
uname -srm
${command.map(shellQuoted).join(" ")} 2>&1 | cat
echo "${ENDING} \${PIPESTATUS[0]}"
busybox reboot -f
`;
}
