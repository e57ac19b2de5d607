// The Python original's model settings that are not read here.
import { join } from "node:path";
import type { Environment } from "../../base/json.ts";
import type { OperatorContext } from "../../core/places.ts";
import { MODEL_API_NAMES } from "../../core/ports/model.ts";
import { tryLstat } from "../../os/files.ts";
import { variable } from "../env_file.ts";

export function warnOfPythonSettings(variables: Environment, prefix: string, context: OperatorContext): void {
  const { agentaoHome, isolated, warn } = context;
  const equivalents = {
    [`${prefix}_API_FORMAT`]: `set ${prefix}_API to ${MODEL_API_NAMES.join(" or ")}`,
    LLM_PROMPT_CACHE: 'caching is on unless LLM_EXTRA_BODY is {"cache_control": null}',
    LLM_PROMPT_CACHE_TTL: 'set LLM_EXTRA_BODY to {"cache_control": {"type": "ephemeral", "ttl": "1h"}}',
  };
  for (const [name, advice] of Object.entries(equivalents)) {
    if (variable(variables, name)) warn(`${name} has no effect; ${advice}`);
  }
  if (!agentaoHome || isolated) return;
  // Whoever has both files has moved the settings already, and may still use the other program.
  const path = join(agentaoHome, "llm.json");
  if (tryLstat(path) && !tryLstat(join(agentaoHome, ".env"))) {
    warn(`${path} is not read; run "agentao init" to save the model's settings`);
  }
}
