import { escapeLineBreaks, type JsonObject } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import type { ExtensionContext } from "../../core/extension.ts";
import { readAtMost } from "../../net/body.ts";
import type { Http } from "../../net/http.ts";
import { OWNER_ONLY_FOLDER } from "../../os/file_writes.ts";
import { capturedText } from "../../os/process/output_capture.ts";
import { runProcess, shellArgv } from "../../os/process/process.ts";
import { expandFolderVariables, folderVariables, pluginFolders } from "../plugin_folders.ts";
import type { Hook } from "./hook.ts";
import { type HookReply, parseReply } from "./hook_reply.ts";
import { maskedJson } from "./payloads.ts";
import { sealScripts } from "./script_seal.ts";

const MAX_OUTPUT_BYTES = 256 * 1024;
const BLOCKING_EXIT_CODE = 2;

/** Runs single hooks. */
export function createHookRunner(context: ExtensionContext) {
  const sealChecks = new Map<string, () => void>();
  let http: Http | undefined;

  async function runCommand(hook: Hook & { type: "command" }, input: string, signal: AbortSignal): Promise<HookReply> {
    if (context.mode() !== "full-access") sealChecks.get(hook.pluginRoot)?.();
    const folders = pluginFolders(hook.plugin, hook.pluginRoot, context);
    const words = [hook.command, ...hook.args ?? []];
    if (folders.PLUGIN_DATA && words.some((word) => word.includes("_PLUGIN_DATA"))) {
      await Deno.mkdir(folders.PLUGIN_DATA, { recursive: true, mode: OWNER_ONLY_FOLDER });
    }
    const env = { ...context.childEnvironment, ...folderVariables(folders) };
    const result = await runProcess({
      argv: hook.args ? words.map((word) => expandFolderVariables(word, folders)) : shellArgv(hook.command, env),
      cwd: context.workingDirectory,
      env,
      input,
      timeoutMs: hook.timeoutMs,
      maxOutputBytes: MAX_OUTPUT_BYTES,
      signal,
    });
    if (result.timedOut) throw timedOut(hook);
    const stderr = context.redactor.mask(capturedText(result.stderr)).trim();
    if (result.exitCode === BLOCKING_EXIT_CODE) return { block: stderr };
    if (result.exitCode !== 0) {
      const ending = result.signal ? `it was ended by ${result.signal}` : `it exited with ${result.exitCode}`;
      throw new Error(stderr ? `${ending}: ${oneLine(stderr.slice(-500), 500)}` : ending);
    }
    if (result.stdout.droppedBytes > 0) throw tooMuchOutput();
    return parseReply(context.redactor.mask(capturedText(result.stdout)));
  }

  async function post(hook: Hook & { type: "http" }, body: string, signal: AbortSignal): Promise<HookReply> {
    const { createHttp } = await import("../../net/http.ts");
    http ??= createHttp({ environment: context.environment });
    const headers = new Headers({ "content-type": "application/json" });
    for (const [name, value] of Object.entries(hook.headers)) headers.set(name, expandHeaderVariables(value, hook));
    const timeout = AbortSignal.timeout(hook.timeoutMs);
    try {
      // A redirect would hand the headers' secrets, and the call, to an address that the operator never named.
      const init = { method: "POST", headers, body, redirect: "manual" } as const;
      const response = await http.fetch(hook.url, { ...init, signal: AbortSignal.any([signal, timeout]) });
      if (!response.ok) {
        await response.body?.cancel();
        throw new Error(`its server answered ${response.status}`);
      }
      const { bytes, isCut } = await readAtMost(response, MAX_OUTPUT_BYTES);
      if (isCut) throw tooMuchOutput();
      return parseReply(context.redactor.mask(new TextDecoder().decode(bytes)));
    } catch (error) {
      throw timeout.aborted ? timedOut(hook) : error;
    }
  }

  function expandHeaderVariables(text: string, { allowedEnvVars }: Hook & { type: "http" }): string {
    return text.replace(/\$\{(\w+)\}|\$(\w+)/g, (_, braced, bare) => {
      const name = braced ?? bare;
      return allowedEnvVars?.includes(name) === false ? "" : context.childEnvironment[name] ?? "";
    });
  }

  return {
    /** Records the state of a workspace plugin's scripts. If one changes later, the plugin's command hooks fail. */
    seal: (pluginRoot: string) => void sealChecks.set(pluginRoot, sealScripts(pluginRoot, context.workingDirectory)),
    /** Rejects when the hook fails, with a message that finishes "The hook failed: ". */
    async run(hook: Hook, payload: JsonObject, signal: AbortSignal): Promise<HookReply> {
      const input = maskedJson(context, payload);
      switch (hook.type) {
        case "command":
          return await runCommand(hook, `${escapeLineBreaks(input)}\n`, signal);
        case "http":
          return await post(hook, input, signal);
        case "prompt":
          return { additionalContext: hook.prompt.replaceAll("{userMessage}", () => String(payload.prompt)) };
        case "broken":
          throw new Error(hook.problem);
      }
    },
    close: () => http?.close(),
  };
}

function timedOut({ timeoutMs }: Hook): Error {
  return new Error(`it did not finish within its timeout of ${timeoutMs / 1000} s`);
}

function tooMuchOutput(): Error {
  return new Error(`its output is over ${MAX_OUTPUT_BYTES / 1024} KiB`);
}
