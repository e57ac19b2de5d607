import { isJsonObject, type Json } from "../../base/json.ts";
import { closestName, didYouMean } from "../../base/text.ts";
import { parseHttpUrl } from "../../base/urls.ts";
import { parseWithCoercion } from "../../config/documents/validation.ts";
import { invalidInput, messageOf } from "../../core/errors.ts";
import * as z from "../../libs/zod.ts";
import { compileNamePattern, withOurMcpNames, withoutPluginScope } from "../tool_aliases.ts";
import { parseFilter } from "./call_filter.ts";
import type { Hook, HookAction, HookEvent } from "./hook.ts";

const EVENTS: readonly HookEvent[] = [
  "SessionStart",
  "SessionEnd",
  "UserPromptSubmit",
  "PreToolUse",
  "PostToolUse",
  "PostToolUseFailure",
  "Stop",
  "PreCompact",
];

const DEFAULT_TIMEOUT_SECONDS = 60;
const MAX_TIMEOUT_SECONDS = 86_400;

const handlerSchema = z.object({
  type: z._default(z.string(), "command"),
  command: z.optional(z.string()),
  args: z.optional(z.array(z.string())),
  if: z.optional(z.string()),
  prompt: z.optional(z.string()),
  url: z.optional(z.string()),
  headers: z._default(z.record(z.string(), z.string()), {}),
  allowedEnvVars: z.optional(z.array(z.string())),
  timeout: z._default(z.number().check(z.positive()), DEFAULT_TIMEOUT_SECONDS),
  advisory: z.optional(z.boolean()),
  async: z.optional(z.boolean()),
  asyncRewake: z.optional(z.boolean()),
});

/** Our rule is a handler with a matcher. Claude Code's is a matcher with a list of handlers. */
const ruleSchema = z.extend(handlerSchema, {
  matcher: z.optional(
    z.union([z.string(), z.strictObject({ toolName: z.optional(z.string()), trigger: z.optional(z.string()) })]),
  ),
  hooks: z.optional(z.array(handlerSchema)),
});

type HookOrigin = Pick<Hook, "plugin" | "pluginRoot"> & { source: string; warn(message: string): void };

/** The hooks of one file or inline block. It throws on a malformed rule, and warns of one that we cannot run. */
export function parseHooks(document: Json, { source, warn, ...owner }: HookOrigin): Hook[] {
  const table = isJsonObject(document) && document.hooks !== undefined ? document.hooks : document;
  if (!isJsonObject(table)) {
    throw invalidInput(`${source}: hooks must be an object with a list of rules for each event`);
  }
  return Object.entries(table).flatMap(([key, value]) => {
    const event = EVENTS.find((event) => event.toLowerCase() === key.toLowerCase().replace(/[-_]/g, ""));
    if (!event) {
      // Skipping a guard over a typo in its event's name would allow every call that it was written to stop.
      if (closestName(key, EVENTS) === "PreToolUse") {
        throw invalidInput(`${source}: there is no hook event "${key}"${didYouMean(key, EVENTS)}`);
      }
      if (key !== "description" && key !== "$schema") {
        warn(`${source}: skipped the hooks of "${key}"; the events are ${EVENTS.join(", ")}`);
      }
      return [];
    }
    return [value].flat().flatMap((entry, index) => {
      const place = `${source}: ${key}[${index}]`;
      const rule = parseWithCoercion(ruleSchema, entry, place);
      const unscoped = (pattern: string) => withoutPluginScope(pattern, owner.plugin);
      const given = typeof rule.matcher === "string" ? unscoped(rule.matcher) : rule.matcher;
      const matcher = parseMatcher(event, given, place);
      return (rule.hooks ?? [rule]).flatMap((handler): Hook[] => {
        const action = parseAction(event, handler, place);
        const condition = handler.if ?? rule.if;
        if (condition && !event.includes("ToolUse")) {
          warn(`${place}: "if" is about tool calls, so this hook never runs`);
          return [];
        }
        const filter = condition ? parseFilter(unscoped(condition)) : undefined;
        if (condition && !filter) {
          warn(`${place}: "if" is not one rule such as Bash(git *), so the hook runs whenever its matcher fits`);
        }
        if (action.type === "broken") warn(`${place}: ${action.problem}`);
        if (action.type === "broken" && event !== "PreToolUse") return [];
        return [{
          ...action,
          ...owner,
          event,
          matcher,
          filter,
          timeoutMs: Math.min(handler.timeout, MAX_TIMEOUT_SECONDS) * 1000,
          advisory: handler.advisory ?? rule.advisory ?? handler.async ?? handler.asyncRewake ?? false,
          dialect: rule.hooks ? "claude-code" : "agentao",
        }];
      });
    });
  });
}

function parseAction(event: HookEvent, handler: z.infer<typeof handlerSchema>, place: string): HookAction {
  const { type, args, headers, allowedEnvVars } = handler;
  const required = (key: "command" | "url" | "prompt") => {
    if (!handler[key]?.trim()) throw invalidInput(`${place}: a hook of type "${type}" needs a ${key}`);
    return handler[key]!;
  };
  if (type === "command") return { type, command: required("command"), args };
  if (type === "prompt" && event === "UserPromptSubmit") return { type, prompt: required("prompt") };
  if (type !== "http") return { type: "broken", problem: `a ${event} hook of type "${type}" cannot be run` };
  const url = required("url");
  if (!parseHttpUrl(url)) throw invalidInput(`${place}: url must be an http(s) address`);
  return { type, url, headers, allowedEnvVars };
}

function parseMatcher(event: HookEvent, matcher: z.infer<typeof ruleSchema>["matcher"], place: string) {
  if (!matcher || event === "UserPromptSubmit" || event === "Stop") return undefined;
  if (typeof matcher === "string") return compileMatcher(withOurMcpNames(matcher), place);
  if (event === "PreCompact") return matcher.trigger ? compileMatcher(matcher.trigger, place) : undefined;
  if (!matcher.toolName || !event.includes("ToolUse")) return undefined;
  return new RegExp(matcher.toolName.split("|").map((glob) => compileNamePattern(glob.trim()).source).join("|"), "i");
}

/** A list of names with `|` or `,` matches those names. Anything else is an unanchored regular expression. */
function compileMatcher(pattern: string, place: string): RegExp | undefined {
  if (pattern.trim() === "*") return undefined;
  if (/^[\w|, ]+$/.test(pattern)) return new RegExp(`^(${pattern.trim().split(/[|, ]+/).join("|")})$`, "i");
  try {
    return new RegExp(pattern, "i");
  } catch (error) {
    throw invalidInput(`${place}: matcher: ${messageOf(error)}`);
  }
}
