/** The product's version. A test holds it equal to the one in `deno.json`. */
export const VERSION = "2.0.0";
