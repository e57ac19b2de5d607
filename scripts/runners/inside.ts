// Usage: deno task inside docker|gvisor [--user ID] [--share FOLDER]... -- COMMAND...
// Runs a command in this checkout, in a container with Docker's defaults. It needs root, and Debian's `apt-get`.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { script } from "../options.ts";
import { CONTAINERS, runInContainer } from "./containers.ts";

await script("inside", async () => {
  const { values, positionals: [name, ...argv] } = parseArgs({
    args: Deno.args,
    allowPositionals: true,
    options: { user: { type: "string", default: "0" }, share: { type: "string", multiple: true, default: [] } },
  });
  const container = CONTAINERS.find((known) => known === name);
  if (!container || argv.length === 0) throw new Error(`Name ${CONTAINERS.join(" or ")}, and then a command`);
  if (!/^\d+$/.test(values.user)) throw new Error(`--user takes a numeric id, not "${values.user}"`);
  const shared = values.share.map((path) => resolve(path));
  Deno.exitCode = await runInContainer(container, { argv, user: Number(values.user), shared });
});
