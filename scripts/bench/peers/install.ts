import { join } from "node:path";
import { exists, run, runQuietly } from "../../shell.ts";
import { isolated } from "../isolation.ts";

/** An installed program, ready to be measured. Only a peer has a version. */
export type Installed = { name: string; version?: string; argv: string[] };

/** A registry, and a folder that it installs into. */
type Installer = {
  /** Readies the folder, and gives the registry's latest version, whichever Node or Python that needs. */
  latest(folder: string, name: string): Promise<string>;
  install(folder: string, name: string, version: string): Promise<unknown>;
};

const NPM: Installer = {
  async latest(folder, name) {
    if (!await exists(join(folder, "node/bin/node"))) {
      const source = ["--override-channels", "--channel", "conda-forge"];
      await outputOf(folder, ["micromamba", "create", "--yes", "--prefix", join(folder, "node"), ...source, "nodejs"]);
    }
    return await outputOf(folder, ["npm", "view", name, "dist-tags.latest"]);
  },
  install(folder, name, version) {
    const flags = [
      "--prefix",
      folder,
      "--save-exact",
      "--engine-strict",
      "--ignore-scripts",
      "--no-audit",
      "--no-fund",
    ];
    return outputOf(folder, ["npm", "install", ...flags, `${name}@${version}`]);
  },
};

const pip = (folder: string, ...args: string[]) =>
  outputOf(folder, [join(folder, "python/bin/pip"), "--disable-pip-version-check", ...args]);

const PIP: Installer = {
  async latest(folder, name) {
    if (!await exists(join(folder, "python"))) await run(["python3", "-m", "venv", join(folder, "python")]);
    return versionIn(await pip(folder, "index", "versions", "--ignore-requires-python", name));
  },
  install: (folder, name, version) => pip(folder, "install", `${name}[cli]==${version}`),
};

/** `program` is a path in the peers' folder. */
export type Peer = { name: string; installer: Installer; packageName: string; program: string };

const { arch } = Deno.build;
const CODEX_PACKAGE = `@openai/codex-linux-${arch === "x86_64" ? "x64" : "arm64"}`;

export const PEERS: readonly Peer[] = [
  {
    name: "codex",
    installer: NPM,
    packageName: "@openai/codex",
    // The program itself, so that the start of its launcher, on Node, does not count against it.
    program: `node_modules/${CODEX_PACKAGE}/vendor/${arch}-unknown-linux-musl/bin/codex`,
  },
  { name: "pi", installer: NPM, packageName: "@earendil-works/pi-coding-agent", program: "node_modules/.bin/pi" },
  { name: "python", installer: PIP, packageName: "agentao", program: "python/bin/agentao" },
];

/** The search path with the peers' own Node first. */
export function pathWithNode(folder: string): string {
  return `${join(folder, "node/bin")}:${Deno.env.get("PATH")}`;
}

/**
 * Brings a peer to its latest version, or throws. Asked for no version, npm and pip silently choose an older release if
 * the latest needs a newer Node or Python.
 */
export async function installPeer({ name, installer, packageName, program }: Peer, folder: string): Promise<Installed> {
  await Deno.mkdir(folder, { recursive: true });
  const [argv, latest] = [[join(folder, program)], await installer.latest(folder, packageName)];
  const installed = async () => versionIn(await outputOf(folder, isolated([...argv, "--version"])));
  if (await installed().catch(() => undefined) !== latest) {
    console.error(`Installing ${packageName} ${latest}`);
    await installer.install(folder, packageName, latest);
    const version = await installed();
    if (version !== latest) throw new Error(`${name} is at ${version} after installing the latest version, ${latest}`);
  }
  console.error(`${name} ${latest} is the latest version`);
  return { name, version: latest, argv };
}

function versionIn(text: string): string {
  const version = text.match(/\d+\.\d+[\w.-]*/)?.[0];
  if (!version) throw new Error(`There is no version in "${text}"`);
  return version;
}

async function outputOf(folder: string, argv: readonly string[]): Promise<string> {
  return (await runQuietly(argv.join(" "), argv, { cwd: folder, env: { PATH: pathWithNode(folder) } })).trim();
}
