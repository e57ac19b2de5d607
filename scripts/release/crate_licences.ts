// Usage: deno run -R scripts/release/crate_licences.ts THIRDPARTY.yml... > scripts/release/licences/crates.txt
// Shrinks the output of cargo-bundle-licenses, which repeats a whole licence for each crate, to what is distinct.
import { loadAll } from "../../src/libs/yaml.ts";
import { MIT_TEXT } from "./notices.ts";

type Licence = { license: string; text: string };
type Crate = { package_name: string; license: string; licenses: Licence[] };

const RULE = "-".repeat(80);
const MIT = "MIT, whose text is at the end of this file.";
const APACHE = "Apache-2.0, whose text is at the end of this file.";

const wordsOf = (text: string) => text.toLowerCase().match(/\w+/g)?.join(" ");

function termsOf({ license, licenses }: Crate): string {
  const mayChooseApache = !license.includes(" AND ") && license.split(/ OR | ?\/ ?/).includes("Apache-2.0");
  return mayChooseApache ? APACHE : licenses.map(shortened).join("\n\n");
}

function shortened({ license, text }: Licence): string {
  if (license === "Apache-2.0") return APACHE;
  if (text === "NOT FOUND") return license === "MIT" ? MIT : `${license}. No text was found in the crate.`;
  const clean = text.replace(/[ \r]+$/gm, "").trim();
  const start = clean.indexOf("Permission is hereby granted");
  if (wordsOf(clean.slice(start)) !== wordsOf(MIT_TEXT)) return clean;
  return clean.slice(0, start) + MIT;
}

const crates = Deno.args.flatMap((file) =>
  (loadAll(Deno.readTextFileSync(file))[0] as { third_party_libraries: Crate[] }).third_party_libraries
);
const sections = [...Map.groupBy(crates, termsOf)].map(([terms, group]) => {
  const names = [...new Set(group.map(({ package_name }) => package_name))].sort();
  return `${RULE}\nCrates: ${names.join(", ")}\n${RULE}\n\n${terms}`;
});
console.log(sections.join("\n\n"));
