import { basename, join } from "node:path";
import { scratchFolder } from "../files.ts";
import { sha256 } from "../../src/base/hash.ts";
import { root, run } from "../shell.ts";

/** `name` is that of the archive's one folder, and `program` a path. */
export type Contents = { name: string; program: string; notices: string };

/** Packs a program with its licences into `out`, and gives the file's name. */
export async function writeArchive(out: string, { name, program, notices }: Contents): Promise<string> {
  await using scratch = await scratchFolder();
  const folder = join(scratch.path, name);
  await Deno.mkdir(folder);
  await Deno.copyFile(program, join(folder, basename(program)));
  await Deno.copyFile(join(root, "LICENSE"), join(folder, "LICENSE"));
  await Deno.writeTextFile(join(folder, "THIRD-PARTY-NOTICES.txt"), notices);

  const [file, packer] = program.endsWith(".exe")
    ? [`${name}.zip`, ["zip", "-qr", "-FS"]]
    : [`${name}.tar.gz`, ["tar", "-czf"]];
  await run([...packer, join(out, file), name], { cwd: scratch.path });
  return file;
}

/** Writes `SHA256SUMS` for these files of `out`, as `sha256sum --check` reads it. */
export async function writeChecksums(out: string, files: readonly string[]): Promise<void> {
  const lines = files.map(async (file) => `${await sha256(await Deno.readFile(join(out, file)))}  ${file}\n`);
  await Deno.writeTextFile(join(out, "SHA256SUMS"), (await Promise.all(lines)).join(""));
}
