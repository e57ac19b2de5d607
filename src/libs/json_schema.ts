import draft4 from "npm:ajv-draft-04@1.0.0";
import formats from "npm:ajv-formats@3.0.1";

export { Ajv, type ErrorObject, type ValidateFunction } from "npm:ajv@8.21.0";
export { Ajv2019 } from "npm:ajv@8.21.0/dist/2019.js";
export { Ajv2020 } from "npm:ajv@8.21.0/dist/2020.js";
export const Ajv4 = draft4.default;
export const addFormats = formats.default;
