import { Buffer } from "node:buffer";
import { join } from "node:path";
import { root } from "../shell.ts";
import type { Package } from "./packages.ts";

const kept = (name: string) => Deno.readTextFileSync(join(root, `scripts/release/licences/${name}.txt`));

/** The MIT licence without a copyright line. */
export const MIT_TEXT: string = Deno.readTextFileSync(join(root, "LICENSE")).replace(/^[^]*?(?=Permission is)/, "");

function section(title: string, paragraphs: readonly string[]): string {
  return [`${"=".repeat(80)}\n${title}\n${"=".repeat(80)}`, ...paragraphs.map((text) => text.trim())].join("\n\n");
}

/** The Rust crates in a program that the kept texts leave out. Rust puts their paths into its panic messages. */
export function cratesWithoutLicence(program: Uint8Array): string[] {
  const lists = (kept("libraries") + kept("crates")).matchAll(/^Crates: (.*)$/gm);
  const covered = new Set(lists.flatMap(([, names]) => names!.split(", ")));
  const paths = Buffer.from(program).toString("latin1").matchAll(
    /registry[/\\]src[/\\][\w.-]+[/\\]([\w-]+?)-\d+\.\d+/g,
  );
  return [...new Set(paths.map(([, name]) => name!)).difference(covered)].sort();
}

/** The text of the notices file. It throws for a package whose licence it cannot give. */
export function noticesOf(packages: readonly Package[], uncoveredCrates: readonly string[]): string {
  const standardTexts = new Map([["MIT", MIT_TEXT], ["Apache-2.0", kept("Apache-2.0")]]);
  return [
    "Agentao contains the following software of others.",
    ...packages.map(({ name, version, licence = "", texts }) => {
      if (texts.length === 0 && !standardTexts.has(licence)) {
        throw new Error(`${name} ${version} has no licence file, and names "${licence}"`);
      }
      const given = texts.length > 0 ? texts : [`${licence}, whose text is at the end of this file.`];
      return section(`${name} ${version} (${licence})`, given);
    }),
    section("Deno, ripgrep and the libraries that are compiled into them", [
      "Source: https://github.com/denoland/deno and https://github.com/BurntSushi/ripgrep",
      "SQLite is in the public domain. Rust's standard library is used under Apache-2.0.",
      kept("libraries"),
    ]),
    section("The Rust crates of Deno, ripgrep and MiniJinja", [
      "Not all of these are in this program. The source of each is published in Rust's package registry.",
      ...uncoveredCrates.length > 0 ? [`No licence is given here for: ${uncoveredCrates.join(", ")}`] : [],
      kept("crates"),
    ]),
    ...[...standardTexts].map(([name, text]) => section(name, [text])),
  ].join("\n\n") + "\n";
}
