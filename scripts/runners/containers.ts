// Runs a command as Docker would, with no daemon and no image: the container sees this machine's own programs,
// read-only, and has a /tmp and a loopback network of its own. Docker's AppArmor profile is not applied.
import { dirname, join } from "node:path";
import { exists, root } from "../shell.ts";
import { unpackDebian } from "./debian.ts";
import { DOCKER_CAPABILITIES, resolveProfile } from "./docker_profile.ts";

export const CONTAINERS = ["docker", "gvisor"] as const;
export type Container = typeof CONTAINERS[number];

export type ContainerJob = {
  argv: readonly string[];
  /** The id of the user and of the group. */
  user?: number;
  /** Folders that the command may write to, at their own paths. */
  shared?: readonly string[];
  /** Added to our own variables. */
  env?: Record<string, string>;
};

const PROFILE_PATH = "usr/share/gocode/src/github.com/docker/docker/profiles/seccomp/default.json";

/** Returns the command's exit code. It needs root. */
export async function runInContainer(container: Container, job: ContainerJob): Promise<number> {
  if (Deno.uid() !== 0) throw new Error("Only root can start a container");
  const { runtime, seccomp } = await prepareRuntime(container);
  const bundle = await Deno.makeTempDir({ prefix: "agentao-container-" });
  try {
    const config = await describeContainer(bundle, job);
    await Deno.writeTextFile(
      join(bundle, "config.json"),
      JSON.stringify({ ...config, linux: { ...config.linux, seccomp } }),
    );
    const [program, ...options] = runtime;
    const args = [`--root=${join(bundle, "state")}`, ...options, "run", `--bundle=${bundle}`, crypto.randomUUID()];
    // Given our own streams, runc would change their owner, and gVisor would write a file from its start.
    const child = new Deno.Command(program, { args, stdin: "null", stdout: "piped", stderr: "piped" }).spawn();
    await Promise.all([
      child.stdout.pipeTo(Deno.stdout.writable, { preventClose: true }),
      child.stderr.pipeTo(Deno.stderr.writable, { preventClose: true }),
    ]);
    return (await child.status).code;
  } finally {
    // gVisor leaves its empty network namespace mounted there.
    await new Deno.Command("umount", { args: [join(bundle, "state", "null-netns")] }).output();
    await Deno.remove(bundle, { recursive: true });
  }
}

async function prepareRuntime(container: Container): Promise<{ runtime: [string, ...string[]]; seccomp?: object }> {
  if (container === "gvisor") {
    // Debian 12's gVisor cannot make a mount read-only. gVisor ignores Docker's profile by default.
    const folder = await unpackDebian({ name: "gvisor", release: "trixie", packages: ["runsc"] });
    return { runtime: [join(folder, "usr/bin/runsc"), "--network=none", "--ignore-cgroups", "--overlay2=none"] };
  }
  const [runc, docker] = await Promise.all([
    unpackDebian({ name: "runc", release: "bookworm", packages: ["runc"] }),
    unpackDebian({ name: "docker", release: "trixie", packages: ["golang-github-docker-docker-dev"] }),
  ]);
  const profile = JSON.parse(await Deno.readTextFile(join(docker, PROFILE_PATH)));
  const seccomp = resolveProfile(profile, Deno.build.arch === "aarch64" ? "arm64" : "amd64");
  return { runtime: [join(runc, "usr/sbin/runc")], seccomp };
}

/** Makes the root folder in the bundle, and returns the container's configuration in the OCI format. */
async function describeContainer(bundle: string, { argv, user = 0, shared = [], env }: ContainerJob) {
  await Deno.mkdir(join(bundle, "root/tmp"), { recursive: true });
  await Deno.chmod(join(bundle, "root/tmp"), 0o1777);
  for (const name of ["bin", "sbin", "lib", "lib64"]) await Deno.symlink(`usr/${name}`, join(bundle, "root", name));

  const variables: Record<string, string | undefined> = { ...Deno.env.toObject(), TMPDIR: "/tmp", ...env };
  const visible = [];
  for (const path of ["/usr", "/etc", "/opt", variables.HOME, variables.DENO_DIR, dirname(Deno.execPath()), root]) {
    if (path && await exists(path)) visible.push(path);
  }
  const bind = (access: "ro" | "rw") => (path: string) => ({
    type: "bind",
    source: path,
    destination: path,
    options: ["rbind", access],
  });
  const make = (type: string, destination: string, ...options: string[]) => ({
    type,
    source: type,
    destination,
    options,
  });
  const held = user === 0 ? DOCKER_CAPABILITIES : [];
  return {
    ociVersion: "1.0.2",
    root: { path: "root" },
    mounts: [
      make("proc", "/proc", "nosuid", "noexec", "nodev"),
      make("sysfs", "/sys", "nosuid", "noexec", "nodev", "ro"),
      make("tmpfs", "/dev", "nosuid", "mode=755"),
      make("tmpfs", "/dev/shm", "nosuid", "noexec", "nodev", "mode=1777"),
      make("devpts", "/dev/pts", "nosuid", "noexec", "newinstance", "ptmxmode=0666"),
      ...visible.map(bind("ro")),
      ...shared.map(bind("rw")),
    ],
    process: {
      args: argv,
      cwd: root,
      env: Object.entries(variables).map(([name, value]) => `${name}=${value}`),
      user: { uid: user, gid: user },
      capabilities: { bounding: DOCKER_CAPABILITIES, effective: held, permitted: held },
    },
    linux: { namespaces: ["pid", "mount", "ipc", "uts", "network"].map((type) => ({ type })) },
  };
}
