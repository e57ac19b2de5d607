import { join } from "node:path";
import { readText, tryReadDir, tryReadText } from "../../os/files.ts";

/** How a project is prepared and tested. Only `setup` has the network. */
export type TestCommands = {
  env?: Readonly<Record<string, string>>;
  setup: readonly string[];
  verify: readonly string[];
};

/** The folder whose files say how a project is tested. */
export class ProjectFolder {
  readonly names: ReadonlySet<string>;

  constructor(readonly path: string) {
    this.names = new Set(tryReadDir(path).map(({ name }) => name));
  }

  /** A file's text, for a search by pattern. It is empty if the file cannot be read. */
  text(name: string): string {
    return tryReadText(join(this.path, name)) ?? "";
  }

  /** Parses a manifest, if it is there. One that cannot be read is an error, as it may be what names the tests. */
  parse<T>(name: string, parser: (text: string, source: string) => T): T | undefined {
    const path = join(this.path, name);
    const text = readText(path);
    return text === undefined ? undefined : parser(text, path);
  }
}
