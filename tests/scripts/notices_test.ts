import assert from "node:assert/strict";
import { cratesWithoutLicence, noticesOf } from "../../scripts/release/notices.ts";
import { readRipgrep } from "../../src/libs/assets.ts";

const holding = (...crates) =>
  new TextEncoder().encode(crates.map((crate) => `\0/cargo/registry/src/index-1/${crate}/src/lib.rs`).join(""));

Deno.test("the notices give each package's own licence, and those of what is compiled in", () => {
  const notices = noticesOf([{ name: "left", version: "1.0.0", licence: "ISC", texts: ["Its own words."] }], []);
  assert.match(notices, /left 1\.0\.0 \(ISC\)\n=+\n\nIts own words\.\n/);
  for (const holder of ["the V8 project authors", "Unicode, Inc", "University of Cambridge", "Tokio Contributors"]) {
    assert.match(notices, new RegExp(`Copyright.*${holder}`));
  }
});

Deno.test("a crate that the kept licences leave out is found and named, and ripgrep has none", async () => {
  assert.deepEqual(cratesWithoutLicence(await readRipgrep()), []);
  const uncovered = cratesWithoutLicence(holding("md-5-0.10.6", "new-crate-1.0.0-rc.1"));
  assert.deepEqual(uncovered, ["new-crate"]);
  assert.match(noticesOf([], uncovered), /^No licence is given here for: new-crate$/m);
});

Deno.test("a package whose licence cannot be given stops the release", () => {
  assert.throws(() => noticesOf([{ name: "left", version: "1.0.0", texts: [] }], []), /left 1\.0\.0 has no licence/);
});
