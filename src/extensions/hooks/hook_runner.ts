import type { JsonObject } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import type { ExtensionContext } from "../../core/extension.ts";
import type { CapturedOutput } from "../../core/ports/capabilities.ts";
import { readAtMost } from "../../net/body.ts";
import type { Http } from "../../net/http.ts";
import { runProcess, shellArgv } from "../../os/process/process.ts";
import { asVariables, foldersOf, withFolders } from "../plugin_folders.ts";
import type { Hook } from "./hook.ts";
import { type HookReply, parseReply } from "./hook_reply.ts";
import { maskedJson } from "./payloads.ts";
import { type ScriptSeal, sealScripts } from "./script_seal.ts";

const MAX_OUTPUT_BYTES = 256 * 1024;
const BLOCKING_EXIT_CODE = 2;

/** Runs single hooks. `run` rejects when the hook fails, with a message that finishes "The hook failed: ". */
export type HookRunner = {
  /** From now on, a plugin in the workspace runs no command once its scripts have changed. */
  seal(pluginRoot: string): void;
  run(hook: Hook, payload: JsonObject, signal: AbortSignal): Promise<HookReply>;
  close(): void;
};

export function createHookRunner(host: ExtensionContext): HookRunner {
  const seals = new Map<string, ScriptSeal>();
  let http: Http | undefined;

  async function runCommand(hook: Hook & { type: "command" }, input: string, signal: AbortSignal): Promise<HookReply> {
    if (host.mode() !== "full-access") seals.get(hook.pluginRoot)?.check();
    const folders = foldersOf(hook.plugin, hook.pluginRoot, host);
    const words = [hook.command, ...hook.args ?? []];
    if (folders.PLUGIN_DATA && words.some((word) => word.includes("_PLUGIN_DATA"))) {
      await Deno.mkdir(folders.PLUGIN_DATA, { recursive: true, mode: 0o700 });
    }
    const env = { ...host.childEnvironment, ...asVariables(folders) };
    const result = await runProcess({
      argv: hook.args ? words.map((word) => withFolders(word, folders)) : shellArgv(hook.command, env),
      cwd: host.workingDirectory,
      env,
      input,
      timeoutMs: hook.timeoutMs,
      maxOutputBytes: MAX_OUTPUT_BYTES,
      signal,
    });
    if (result.timedOut) throw timedOut(hook);
    const stderr = textOf(result.stderr);
    if (result.exitCode === BLOCKING_EXIT_CODE) return { block: stderr };
    if (result.exitCode !== 0) {
      const ending = result.signal ? `it was ended by ${result.signal}` : `it exited with ${result.exitCode}`;
      throw new Error(stderr ? `${ending}: ${oneLine(stderr.slice(-500), 500)}` : ending);
    }
    if (result.stdout.droppedBytes > 0) throw tooMuchOutput();
    return parseReply(textOf(result.stdout));
  }

  async function post(hook: Hook & { type: "http" }, body: string, signal: AbortSignal): Promise<HookReply> {
    const { createHttp } = await import("../../net/http.ts");
    http ??= createHttp({ environment: host.environment });
    const headers = new Headers({ "content-type": "application/json" });
    for (const [name, value] of Object.entries(hook.headers)) headers.set(name, withVariables(value, hook));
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
      return parseReply(host.redactor.mask(new TextDecoder().decode(bytes)));
    } catch (error) {
      throw timeout.aborted ? timedOut(hook) : error;
    }
  }

  function withVariables(text: string, { allowedEnvVars }: Hook & { type: "http" }): string {
    return text.replace(/\$\{(\w+)\}|\$(\w+)/g, (_, braced, bare) => {
      const name = braced ?? bare;
      return allowedEnvVars?.includes(name) === false ? "" : host.childEnvironment[name] ?? "";
    });
  }

  function textOf({ head, tail }: CapturedOutput): string {
    return host.redactor.mask(head + tail).trim();
  }

  return {
    seal: (pluginRoot) => void seals.set(pluginRoot, sealScripts(pluginRoot, host.workingDirectory)),
    async run(hook, payload, signal) {
      const input = maskedJson(host, payload);
      switch (hook.type) {
        case "command":
          return await runCommand(hook, `${input}\n`, signal);
        case "http":
          return await post(hook, input, signal);
        case "prompt":
          return { context: hook.prompt.replaceAll("{userMessage}", () => String(payload.prompt)) };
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
