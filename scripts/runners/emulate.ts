// Usage: deno task emulate [MACHINE]... [--filter TEXT]
// Runs tests on machines that take minutes to emulate. It needs root on x86-64 Debian, with `qemu-system-x86`,
// `qemu-system-arm`, `e2fsprogs` and `iproute2`.
import { parseArgs } from "node:util";
import { script } from "../options.ts";
import { testInVirtualMachine } from "./virtual_machine.ts";
import { testUnderWine } from "./wine.ts";

type Test = (scratch: string, testArguments: readonly string[]) => Promise<boolean>;

const MACHINES: Record<string, Test> = {
  "linux-6.1": (...rest) => testInVirtualMachine({ architecture: "amd64", hasLandlock: true }, ...rest),
  "no-landlock": (...rest) => testInVirtualMachine({ architecture: "amd64", hasLandlock: false }, ...rest),
  "arm64": (...rest) => testInVirtualMachine({ architecture: "arm64", hasLandlock: true }, ...rest),
  "wine": testUnderWine,
};

await script("emulate", async () => {
  const { values, positionals } = parseArgs({
    args: Deno.args,
    allowPositionals: true,
    options: { filter: { type: "string" } },
  });
  const known = Object.keys(MACHINES);
  const unknown = positionals.find((name) => !known.includes(name));
  if (unknown) throw new Error(`There is no machine "${unknown}". Name some of ${known.join(", ")}, or none for all`);

  for (const name of positionals.length > 0 ? positionals : known) {
    const scratch = await Deno.makeTempDir({ prefix: "agentao-emulate-" });
    try {
      const passed = await MACHINES[name]!(scratch, values.filter ? [`--filter=${values.filter}`] : []);
      console.log(`${name}: ${passed ? "passed" : "FAILED"}`);
      if (!passed) Deno.exitCode = 1;
    } finally {
      await Deno.remove(scratch, { recursive: true });
    }
  }
});
