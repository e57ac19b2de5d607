import { shellQuoted } from "../../base/text.ts";
import { flagSpellings, type Option, type Outline, type Value } from "./outline.ts";

/** It works both as a file `_agentao` on the `fpath` and when sourced. */
export function zshScript(outlines: readonly Outline[]): string {
  return `#compdef agentao

${outlines.map(completionFunction).join("\n")}
if [[ $funcstack[1] == _agentao ]]; then _agentao "$@"; else compdef _agentao agentao; fi
`;
}

function completionFunction({ path, options, subcommands, positional }: Outline): string {
  const name = `_${path.replaceAll(" ", "_")}`;
  const rest = subcommands.length > 0
    ? ["1: :->name", "*:: :->rest"]
    : positional
    ? [`*: :${completionAction(positional)}`]
    : [];
  // With -A, the flags after a subcommand are left to it.
  const call = `  _arguments -C${subcommands.length > 0 ? " -A '-*'" : ""} \\\n${
    [...options.flatMap(argumentSpecs), ...rest].map((it) => `    ${shellQuoted(it)}`).join(" \\\n")
  }`;
  const below = ` && return
  local -a names=(
${subcommands.map(({ name, summary }) => `    ${shellQuoted(`${name}:${summary}`)}`).join("\n")}
  )
  case $state in
    name) _describe command names ;;
    rest) (( $+functions[${name}_$words[1]] )) && ${name}_$words[1] ;;
  esac`;
  return `${name}() {\n  local curcontext=$curcontext state line\n${call}${subcommands.length > 0 ? below : ""}\n}\n`;
}

function argumentSpecs(option: Option): string[] {
  const { help, value, optionalValue, repeatable } = option;
  const argument = value ? `${optionalValue ? "::" : ":"} :${completionAction(value)}` : "";
  return flagSpellings(option).map((flag) =>
    `${repeatable ? "*" : ""}${flag}${value && flag.startsWith("--") ? "=" : ""}[${
      help.replace(/[\\[\]:]/g, "\\$&")
    }]${argument}`
  );
}

function completionAction(value: Value): string {
  return typeof value === "string" ? { file: "_files", folder: "_files -/", text: " " }[value] : `(${value.join(" ")})`;
}
