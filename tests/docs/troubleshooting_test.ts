import assert from "node:assert/strict";
import schema from "../../docs/schema/result.json" with { type: "json" };
import { exitCodeOf } from "../../src/run/envelope.ts";
import { pages } from "./pages.ts";

Deno.test("the troubleshooting page has every error type, under its exit code", () => {
  const { text } = pages.find(({ page }) => page === "docs/troubleshooting.md");
  const documented = text.split(/^## /m).flatMap((section) => {
    const exitCode = Number(/^Exit (\d+)/.exec(section)?.[1]);
    return Array.from(section.matchAll(/^### `(\w+)`$/gm), ([, type]) => [type, exitCode]);
  });

  const types = schema.$defs.failure.properties.type.enum;
  assert.deepEqual(documented.sort(), types.map((type) => [type, exitCodeOf({ type, message: "" })]).sort());
});
