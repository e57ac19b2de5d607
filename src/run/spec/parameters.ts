import { oneLine } from "../../base/text.ts";
import { type Problem, type Source, suggestName, validationError } from "../../config/documents/validation.ts";
import { invalidInput } from "../../core/errors.ts";
import type { SpecParameter } from "./types.ts";

/** Words that a template cannot use as a variable. */
const RESERVED =
  /^(?:[Tt]rue|[Ff]alse|[Nn]one|and|as|do|else|elif|in|is|not|or|recursive|without|from|import|include|self|parent|(?:end)?(?:block|call|extends|filter|for|if|macro|set|with))$/;

/** The value of each parameter that has one, given or by default. */
export function parameterValues(
  declared: readonly SpecParameter[],
  given: Readonly<Record<string, string>>,
  source: Source,
): Record<string, string> {
  const faults = declarationProblems(declared);
  if (faults.length > 0) throw validationError(faults, source);

  const names = declared.map(({ name }) => name);
  const unknown = Object.keys(given).find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const hint = names.length === 0 ? "the spec declares none" : suggestName(unknown, names);
    throw invalidInput(`Unknown parameter "${oneLine(unknown, 60)}"; ${hint}`);
  }
  const problems: Problem[] = [];
  const values = declared.flatMap(({ name, required, choices, default: fallback }, index) => {
    const value = Object.hasOwn(given, name) ? given[name] : fallback;
    const report = (message: string) => problems.push({ path: ["parameters", index], message });
    if (value === undefined && required) report(`"${name}" is required; pass --param ${name}=VALUE`);
    if (value !== undefined && choices && !choices.includes(value)) {
      report(`"${name}" cannot be "${oneLine(value, 60)}"; ${suggestName(value, choices)}`);
    }
    return value === undefined ? [] : [[name, value] as const];
  });
  if (problems.length > 0) throw validationError(problems, source);
  return Object.fromEntries(values);
}

function declarationProblems(declared: readonly SpecParameter[]): Problem[] {
  const problems: Problem[] = [];
  const seen = new Set<string>();
  for (const [index, { name, required, choices, default: fallback }] of declared.entries()) {
    const report = (field: string, message: string) => problems.push({ path: ["parameters", index, field], message });
    if (RESERVED.test(name)) report("name", `"${name}" is a word of the template language; choose another`);
    // Commands get each value as AGENTAO_PARAM_<NAME>, where letter case is lost.
    if (seen.has(name.toUpperCase())) report("name", `"${name}" is declared twice`);
    seen.add(name.toUpperCase());
    if (fallback === undefined) continue;
    if (required) report("default", "a required parameter cannot have a default");
    else if (choices && !choices.includes(fallback)) report("default", "is not among the choices");
  }
  return problems;
}
