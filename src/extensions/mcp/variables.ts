import type { Environment } from "../../base/json.ts";
import type { McpServerConfig } from "./config.ts";

const REFERENCE = /\$(?:([A-Za-z_]\w*)|\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\})/g;

/**
 * Fills in `$NAME`, `${NAME}`, `${env:NAME}` and `${NAME:-default}`. An unset variable becomes empty, and is reported
 * to `onUnset`. `token_command` is left to its shell.
 */
export function expandVariables(
  config: McpServerConfig,
  environment: Environment,
  onUnset?: (variable: string) => void,
): McpServerConfig {
  function expand(text: string, keepUnsetBare: boolean): string {
    return text.replace(REFERENCE, (whole, bare?: string, braced?: string, fallback?: string) => {
      const name = (bare ?? braced)!;
      const value = Object.hasOwn(environment, name) ? environment[name] : undefined;
      if (fallback !== undefined) return value || fallback;
      if (value !== undefined) return value;
      if (bare && keepUnsetBare) return whole;
      onUnset?.(name);
      return "";
    });
  }
  const value = (item: string | number | boolean) => expand(String(item), false);
  const values = (record: object) =>
    Object.fromEntries(Object.entries(record).flatMap(([key, item]) => item === undefined ? [] : [[key, value(item)]]));

  const { args, env, headers, oauth } = config;
  const expanded: McpServerConfig = {
    ...config,
    ...args && { args: args.map(value) },
    ...env && { env: values(env) },
    ...headers && { headers: values(headers) },
    ...oauth && { oauth: { ...oauth, ...values(oauth) } },
  };
  for (const key of ["command", "cwd", "url", "client_cert", "client_key"] as const) {
    // A path or a URL may have a dollar sign of its own, as in `?$filter=`.
    if (config[key] !== undefined) expanded[key] = expand(config[key], true);
  }
  return expanded;
}
