import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** The repository's folder. */
export const root: string = fileURLToPath(new URL("../", import.meta.url));

/** Where the scripts keep what they download. Git ignores it. */
export const toolsFolder: string = join(root, ".tools");

/** Runs a program with our output streams, and throws unless it succeeds. */
export async function run(argv: readonly string[], options: Deno.CommandOptions = {}): Promise<void> {
  const [program, ...args] = argv;
  const { code } = await new Deno.Command(program!, { args, cwd: root, stdin: "null", ...options }).spawn().status;
  if (code !== 0) throw new Error(`"${argv.slice(0, 2).join(" ")}" ended with exit code ${code}`);
}

/** Runs a program and gives its stdout. If it fails, the error has all its output, and `what` as its subject. */
export async function runQuietly(what: string, argv: readonly string[], options: Deno.CommandOptions = {}) {
  const [program, ...args] = argv;
  const { code, stdout, stderr } = await new Deno.Command(program!, { args, cwd: root, stdin: "null", ...options })
    .output();
  if (code === 0) return new TextDecoder().decode(stdout);
  const output = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes)).join("").trim();
  throw new Error(`${what} failed with exit code ${code}: ${output}`);
}

export function exists(path: string): Promise<boolean> {
  return Deno.stat(path).then(() => true, () => false);
}

/** Reads one file of an npm package, and keeps no more of it. */
export async function readFromPackage(name: string, version: string, file: string): Promise<Uint8Array<ArrayBuffer>> {
  const folder = await Deno.makeTempDir();
  try {
    await runQuietly(`Downloading ${name}`, ["sh", join(root, "scripts/fetch-package"), name, version, folder]);
    return await Deno.readFile(join(folder, "package", file));
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}
