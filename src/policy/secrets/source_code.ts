import { redactShapes, redactTokens } from "./shapes.ts";

const NAME = String.raw`(?:(?:api|access|secret|private)[ _-]?key|secret|passw(?:or)?d)`;
const ASSIGNED = String.raw`[\\"']{0,2}[ \t]{0,8}[:=][ \t]{0,8}`;
/** No spaces, and nothing that starts a call, an index or an interpolation. */
const LITERAL = String.raw`[^\s"'\x60\\(){}[\]<>$,;]`;
const WITH_DIGIT = String.raw`(?=${LITERAL}{0,200}\d)`;

/** Where a secret's name is given a literal value, as opposed to an expression or a type. */
const LITERAL_SECRETS = [
  new RegExp(
    String.raw`(?:${NAME}${ASSIGNED}\\?["']|token${ASSIGNED}\\?["']${WITH_DIGIT})[^\s"'$\{<]{8,512}["']`,
    "gi",
  ),
  new RegExp(String.raw`(?:${NAME}|token)(?:=|: {1,8})${WITH_DIGIT}${LITERAL}{8,512}(?=[\s"'&]|$)`, "gi"),
  new RegExp(String.raw`(?:${NAME.toUpperCase()}|TOKEN)=${LITERAL}{8,512}(?=[\s"';]|$)`, "g"),
  new RegExp(String.raw`--[a-z-]{0,30}(?:${NAME}|token)=${LITERAL}{8,512}`, "g"),
  new RegExp(
    String.raw`(?:authorization${ASSIGNED}[\\"']{0,2}(?:\w{5,6} )?|bearer )[\w.~+/=-]{20,512}(?=[\s"'\\]|$)`,
    "gi",
  ),
  new RegExp(String.raw`://[^\s:/@]{0,64}:${LITERAL}{1,256}@`, "g"),
];
/** Dummy values from documentation, and type names such as `Uint8Array`. */
const PLACEHOLDER = /\b(?:example|dummy|fake|placeholder|changeme|your)[\W_]|int\d\d?array|:(?:pass|password)@/i;

/**
 * Redacts text that may be source code or a command, where `token = readToken()` is no secret. The broad patterns apply
 * only to the lines that hold a literal credential.
 */
export function redactSourceCode(text: string): string {
  return redactTokens(text).replace(/.+/g, (line) => {
    const hasSecret = LITERAL_SECRETS.some((pattern) => line.match(pattern)?.some((found) => !PLACEHOLDER.test(found)));
    return hasSecret ? redactShapes(line) : line;
  });
}
