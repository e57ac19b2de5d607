// Unpacks Debian packages into `.tools/` without installing them, so that any release and architecture can be had.
import { join } from "node:path";
import { exists, runQuietly, toolsFolder } from "../shell.ts";

export type PackageSet = {
  /** The name of the folder that they are unpacked into. */
  name: string;
  release: "bookworm" | "trixie";
  architecture?: "amd64" | "arm64";
  packages: readonly string[];
  withDependencies?: boolean;
  /** The package whose installation scripts are put in the subfolder `DEBIAN`. */
  keepsScriptsOf?: string;
};

const ARCHIVE = Deno.env.get("DEBIAN_MIRROR") ?? "http://deb.debian.org/debian";
const KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";

/** Returns the folder that holds the packages' files. Only the first call downloads them. */
export async function unpackDebian(set: PackageSet): Promise<string> {
  const { name, release, packages, architecture = Deno.build.arch === "aarch64" ? "arm64" : "amd64" } = set;
  const folder = join(toolsFolder, "runners", name);
  if (await exists(folder)) return folder;

  const state = `${folder}.${crypto.randomUUID()}`;
  const [lists, archives, tree] = [join(state, "lists"), join(state, "archives"), join(state, "tree")];
  try {
    for (const path of [lists, archives]) await Deno.mkdir(join(path, "partial"), { recursive: true });
    await Deno.writeTextFile(join(state, "sources.list"), `deb [signed-by=${KEYRING}] ${ARCHIVE} ${release} main\n`);
    await Deno.writeTextFile(join(state, "status"), "");
    const options = Object.entries({
      "APT::Architecture": architecture,
      "APT::Architectures": architecture,
      "Dir::Cache": state,
      "Dir::Etc::SourceList": join(state, "sources.list"),
      "Dir::Etc::SourceParts": "-",
      "Dir::State::Lists": lists,
      "Dir::State::status": join(state, "status"),
      "Debug::NoLocking": "true",
    }).map(([key, value]) => `-o${key}=${value}`);
    const download = set.withDependencies
      ? ["install", "--download-only", "--no-install-recommends", "--yes"]
      : ["download"];
    await runQuietly(`Listing Debian ${release}`, ["apt-get", ...options, "update"]);
    await runQuietly(`Downloading ${name}`, ["apt-get", ...options, ...download, ...packages], { cwd: archives });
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
