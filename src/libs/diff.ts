export { diffArrays, parsePatch, type StructuredPatch, structuredPatch } from "npm:diff@10.0.1";
