// Each library is named once, in this folder, by its full specifier: a host can then import `mod.ts` from a clone
// without our import map.
export * from "npm:zod@4.6.7/mini";
export { default as englishMessages } from "npm:zod@4.6.7/v4/locales/en.js";
// Use `z.core` for types only. As a value it pulls all of zod, with every locale, into the bundle.
export { $ZodError } from "npm:zod@4.6.7/v4/core";
