import { isInexactNumber, type Json, type JsonObject, rawNumber, tryParseJson } from "../../base/json.ts";
import { compileSchema, type SchemaCheck } from "../../base/json_schema.ts";
import { AgentaoError, invalidInput, messageOf } from "../../core/errors.ts";
import type { Ending, Extension } from "../../core/extension.ts";

const MAX_ATTEMPTS = 3;

/** Holds the answer to a JSON Schema. It asks in words and corrects by feedback, so it works on any server. */
export class OutputCheck implements Extension {
  /** The last answer that was valid. */
  output: Json | undefined;
  readonly #schema: JsonObject;
  readonly #check: SchemaCheck;
  readonly #findProblems: (answer: Json) => string[];
  #failures = 0;

  /** `findProblems` judges an answer that fits the schema further. */
  constructor(schema: JsonObject, findProblems: (answer: Json) => string[] = () => []) {
    this.#findProblems = findProblems;
    this.#schema = schema;
    try {
      this.#check = compileSchema(schema, { validateSchema: true });
    } catch (cause) {
      throw invalidInput(`output.schema cannot be used: ${messageOf(cause)}`, { cause });
    }
  }

  beforeTurn(): string {
    return "Your final reply must be one JSON value and nothing else, valid against this JSON Schema:\n" +
      JSON.stringify(this.#schema);
  }

  beforeEnding({ answer, failure }: Ending): string | undefined {
    if (failure) return;
    const text = jsonIn(answer);
    const value = tryParseJson(text ?? "");
    const problems = value === undefined ? ["the reply is not one JSON value"] : this.#check(value);
    const fits = value !== undefined && problems.length === 0;
    if (fits) problems.push(...this.#findProblems(value));
    if (problems.length === 0) {
      this.output = withExactIntegers(text!);
      this.#failures = 0;
      return;
    }
    const message = `The answer ${fits ? "cannot be used" : "does not fit the schema"}: ${problems.join("; ")}`;
    if (++this.#failures === MAX_ATTEMPTS) throw new AgentaoError({ type: "invalid_output", message });
    return `${message}\nReply again, with the corrected JSON and nothing else.`;
  }
}

/** The reply, its one fenced block, or what lies between its outer braces. With a choice of values, none is taken. */
function jsonIn(reply: string): string | undefined {
  const fenced = reply.split(/^[ \t]*```\w*[ \t]*\r?$/m).filter((_, index) => index % 2 === 1);
  const candidates = [
    reply,
    ...fenced.length === 1 ? fenced : [],
    reply.slice(reply.search(/[[{]/), reply.lastIndexOf("}") + 1),
  ];
  return candidates.find((text) => tryParseJson(text) !== undefined);
}

/** A long identifier must not come out as another one, nor `1e999` as null. A long fraction is only rounded. */
function withExactIntegers(text: string): Json {
  return JSON.parse(text, (_key, member, { source = "" }: { source?: string } = {}) => {
    if (typeof member !== "number") return member;
    const isAltered = !Number.isFinite(member) || (/^-?\d+$/.test(source) && isInexactNumber(source));
    return isAltered ? rawNumber(source) : member;
  });
}
