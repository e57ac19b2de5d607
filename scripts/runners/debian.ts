// Unpacks Debian packages into `.tools/` without installing them, so that any release and architecture can be had.
import { join } from "node:path";
import { scratchFolder } from "../files.ts";
import { exists, runQuietly, toolsFolder } from "../shell.ts";

export type DebianRelease = "bookworm" | "trixie";

export type PackageSet = {
  /** The name of the folder that they are unpacked into. */
  name: string;
  release: DebianRelease;
  architecture?: "amd64" | "arm64";
  packages: readonly string[];
  withDependencies?: boolean;
  /** The package whose installation scripts are put in the subfolder `DEBIAN`. */
  keepsScriptsOf?: string;
};

const ARCHIVE = Deno.env.get("DEBIAN_MIRROR") ?? "http://deb.debian.org/debian";
const KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";
const OWN_ARCHITECTURE = Deno.build.arch === "aarch64" ? "arm64" : "amd64";

/** Returns the folder that holds the packages' files. Only the first call downloads them. */
export async function unpackDebian(set: PackageSet): Promise<string> {
  const { name, release, packages, architecture = OWN_ARCHITECTURE } = set;
  const folder = join(toolsFolder, "runners", name);
  if (await exists(folder)) return folder;

  const state = `${folder}.${crypto.randomUUID()}`;
  const [archives, tree] = [join(state, "archives"), join(state, "tree")];
  try {
    const aptGet = await listRelease(state, "deb", release, architecture);
    const download = set.withDependencies
      ? ["install", "--download-only", "--no-install-recommends", "--yes"]
      : ["download"];
    await runQuietly(`Downloading ${name}`, [...aptGet, ...download, ...packages], { cwd: archives });
    for await (const { name } of Deno.readDir(archives)) {
      if (!name.endsWith(".deb")) continue;
      await runQuietly(`Unpacking ${name}`, ["dpkg", "-x", join(archives, name), tree]);
      if (name.startsWith(`${set.keepsScriptsOf}_`)) {
        await runQuietly(`Unpacking ${name}`, ["dpkg", "-e", join(archives, name), join(tree, "DEBIAN")]);
      }
    }
    await Deno.rename(tree, folder);
    return folder;
  } finally {
    await Deno.remove(state, { recursive: true });
  }
}

/** Downloads the archives of source packages into the folder, and unpacks none of them. */
export async function downloadDebianSources(release: DebianRelease, packages: readonly string[], folder: string) {
  await using state = await scratchFolder();
  const aptGet = await listRelease(state.path, "deb-src", release, OWN_ARCHITECTURE);
  const download = [...aptGet, "source", "--download-only", "--tar-only", ...packages];
  await runQuietly(`Downloading ${packages.join(", ")}`, download, { cwd: folder });
}

/** Fetches a release's package lists into `state`, and returns an `apt-get` that uses them in place of the machine's. */
async function listRelease(state: string, type: "deb" | "deb-src", release: DebianRelease, architecture: string) {
  for (const name of ["lists", "archives"]) await Deno.mkdir(join(state, name, "partial"), { recursive: true });
  await Deno.writeTextFile(join(state, "sources.list"), `${type} [signed-by=${KEYRING}] ${ARCHIVE} ${release} main\n`);
  await Deno.writeTextFile(join(state, "status"), "");
  const options = Object.entries({
    "APT::Architecture": architecture,
    "APT::Architectures": architecture,
    "Dir::Cache": state,
    "Dir::Etc::SourceList": join(state, "sources.list"),
    "Dir::Etc::SourceParts": "-",
    "Dir::State::Lists": join(state, "lists"),
    "Dir::State::status": join(state, "status"),
    "Debug::NoLocking": "true",
  }).map(([key, value]) => `-o${key}=${value}`);
  await runQuietly(`Listing Debian ${release}`, ["apt-get", ...options, "update"]);
  return ["apt-get", ...options];
}
