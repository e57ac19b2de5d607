import { shellQuoted } from "../../base/text.ts";
import { flagSpellings, type Outline, type Value } from "./outline.ts";

/** It needs no bash-completion package. Paths are left to the shell, which quotes them rightly. */
export function bashScript(outlines: readonly Outline[]): string {
  const values = outlines.flatMap(({ path, options }) =>
    options.flatMap((option) => {
      const patterns = flagSpellings(option).map((flag) => shellQuoted(`${path} ${flag}`));
      return option.value && !option.optionalValue ? [`    ${patterns.join(" | ")}) ${offer(option.value)} ;;`] : [];
    })
  );
  const words = outlines.flatMap(({ path, options, subcommands, positional }) => [
    `    ${shellQuoted(`${path} -`)}) ${offer(options.flatMap(flagSpellings))} ;;`,
    `    ${shellQuoted(`${path} `)}) ${offer(positional ?? subcommands.map(({ name }) => name))} ;;`,
  ]);
  return `_agentao() {
  local current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]} path=agentao word dash='' words='' kind=''
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case "$path $word" in
      ${outlines.slice(1).map(({ path }) => shellQuoted(path)).join(" | ")}) path="$path $word" ;;
    esac
  done
  # The shell splits --flag=value into three words.
  if [[ $current == = ]]; then current=; elif [[ $previous == = ]]; then previous=\${COMP_WORDS[COMP_CWORD-2]}; fi
  [[ $current == -* ]] && dash=-

  case "$path $previous" in
${values.join("\n")}
  esac
  [[ $kind ]] || case "$path $dash" in
${words.join("\n")}
  esac

  COMPREPLY=()
  for word in $words; do [[ $word == "$current"* ]] && COMPREPLY+=("$word"); done
  # Bash 3 has no compopt, and offers files wherever there is nothing else.
  [[ $kind == file ]] || compopt +o default 2>/dev/null
  [[ $kind == folder ]] && compopt -o dirnames 2>/dev/null
  return 0
}
complete -o default -F _agentao agentao
`;
}

function offer(value: Value): string {
  return typeof value === "string" ? `kind='${value}'` : `kind='words' words=${shellQuoted(value.join(" "))}`;
}
