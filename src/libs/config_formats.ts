import stripJsonComments from "npm:strip-json-comments@5.1.0";

export { parse as parseToml } from "npm:smol-toml@1.9.1";

/** Blanks out the comments and trailing commas that editors allow in JSON. Every line and column stays where it was. */
export function withoutComments(text: string): string {
  return stripJsonComments(text, { trailingCommas: true });
}
