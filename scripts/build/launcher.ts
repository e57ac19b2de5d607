// The entry point of a bundle and of the binary.
import { loadProgram } from "./script_loader.ts";

Deno.exit(await loadProgram().main(Deno.args));
