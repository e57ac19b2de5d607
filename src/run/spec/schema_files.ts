import { dirname, resolve } from "node:path";
import { isJsonObject, type Json, type JsonObject } from "../../base/json.ts";
import { percentDecoded } from "../../base/text.ts";
import { parseDocument } from "../../config/documents/documents.ts";
import { invalidInput } from "../../core/errors.ts";
import { readText } from "../../os/files.ts";

const MAX_FILES = 100;

/** The values of these keywords are data, in which `$ref` is a key like any other. */
const DATA_KEYWORDS = ["const", "enum", "default", "examples"];

/**
 * A JSON Schema, inline or from its file, as one document: the files that it refers to go under `definitions`. The
 * model is shown the schema, and could not follow a reference to a file.
 */
export function loadSchema(schema: JsonObject | string, specFolder: string): JsonObject {
  const rootPath = typeof schema === "string" ? resolve(specFolder, schema) : undefined;
  /** Where each file is in the result. */
  const pointers = new Map([[rootPath, "#"]]);
  const included: Record<string, Json> = {};

  function inline(value: Json, file: string | undefined, isNameMap = false): Json {
    if (Array.isArray(value)) return value.map((item) => inline(item, file));
    if (!isJsonObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, member = null]) => {
        if (isNameMap) return [key, inline(member, file)];
        if (key === "$ref" && typeof member === "string") return [key, repoint(member, file)];
        return [
          key,
          DATA_KEYWORDS.includes(key) ? member : inline(
            member,
            file,
            /^(\$defs|definitions|\w*[pP]roperties)$/.test(key) && !/^(additional|unevaluated)/.test(key),
          ),
        ];
      }),
    );
  }

  function repoint(reference: string, file: string | undefined): string {
    const [name = "", fragment = ""] = reference.split("#");
    // A URL, an anchor or the `$id` of a part of the schema is the validator's to resolve, or to refuse.
    if (/^\w+:/.test(name) || !/^(\/|$)/.test(fragment) || (name !== "" && !/\.(json|ya?ml)$/i.test(name))) {
      return reference;
    }
    const path = name === "" ? file : resolve(file ? dirname(file) : specFolder, percentDecoded(name));
    if (!pointers.has(path)) {
      if (pointers.size > MAX_FILES) throw invalidInput(`it refers to more than ${MAX_FILES} files`);
      const key = `file${pointers.size}`;
      pointers.set(path, `#/definitions/${key}`);
      const { $schema: _dialect, $id: _id, id: _oldId, ...content } = readSchemaFile(path!);
      included[key] = inline(content, path);
    }
    return name === "" && file === rootPath ? reference : pointers.get(path) + fragment;
  }

  const root = inline(rootPath ? readSchemaFile(rootPath) : schema, rootPath) as JsonObject;
  if (pointers.size === 1) return root;
  return { ...root, definitions: { ...isJsonObject(root.definitions) && root.definitions, ...included } };
}

function readSchemaFile(path: string): JsonObject {
  const text = readText(path);
  if (text === undefined) throw invalidInput(`${path} does not exist`);
  const schema = parseDocument(text, path);
  if (!isJsonObject(schema)) throw invalidInput(`${path} does not hold a JSON Schema object`);
  return schema;
}
