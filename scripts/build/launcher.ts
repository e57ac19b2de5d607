// The entry point of a bundle and of the binary.
import { CHECK_BYTECODE_FLAG } from "./layout.ts";
import { acceptsBytecode, loadProgram } from "./script_loader.ts";

if (Deno.args[0] === CHECK_BYTECODE_FLAG) {
  const rejected = Deno.args.slice(1).filter((name) => !acceptsBytecode(name));
  if (rejected.length > 0) console.error(`V8 rejected the bytecode of ${rejected.join(", ")}`);
  Deno.exit(rejected.length > 0 ? 1 : 0);
}

Deno.exit(await loadProgram().main(Deno.args));
