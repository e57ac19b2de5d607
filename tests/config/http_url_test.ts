import assert from "node:assert/strict";
import { parseHttpUrl } from "../../src/base/urls.ts";
import { isHttpUrl } from "../../src/config/schemas.ts";

Deno.test("a URL that is kept as text must be spelled out, and one that is parsed only needs the scheme", () => {
  const texts = ["HTTPS://a.test/", " https://a.test/", "https:/a.test/", "ftp://a.test/", "a.test:80"];
  assert.deepEqual(texts.map(isHttpUrl), [true, false, false, false, false]);
  const href = "https://a.test/";
  assert.deepEqual(texts.map((text) => parseHttpUrl(text)?.href), [href, href, href, undefined, undefined]);
});
