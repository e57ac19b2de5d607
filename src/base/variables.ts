import type { Environment } from "./json.ts";

export const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

const REFERENCE = /\$(?:([A-Za-z_]\w*)|\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\})/g;

/**
 * Fills in `$NAME`, `${NAME}`, `${env:NAME}` and `${NAME:-default}`. `ifUnset` gives the text for a variable that has
 * neither a value nor a default.
 */
export function expandReferences(
  text: string,
  environment: Environment,
  ifUnset: (name: string, isBare: boolean) => string,
): string {
  return text.replace(REFERENCE, (_, bare?: string, braced?: string, fallback?: string) => {
    const name = (bare ?? braced)!;
    const value = Object.hasOwn(environment, name) ? environment[name] : undefined;
    return fallback === undefined ? value ?? ifUnset(name, bare !== undefined) : value || fallback;
  });
}
