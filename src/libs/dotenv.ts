// The `dotenv` package is not used, because its `require` calls make the bundle load node:module at every start.
import { parseEnv } from "node:util";

export function parseDotenv(text: string): Record<string, string> {
  // `parseEnv` would take the line after `NAME= ` for that variable's value.
  return parseEnv(text.replace(/\r\n?/g, "\n").replace(/=[ \t]+$/gm, "=")) as Record<string, string>;
}
