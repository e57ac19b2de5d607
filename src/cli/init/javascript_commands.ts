import { asObject, type Json, tryParseJson } from "../../base/json.ts";
import { parseJsonDocument } from "../../config/documents/documents.ts";
import { withoutComments } from "../../libs/config_formats.ts";
import type { ProjectFolder, TestCommands } from "./project_folder.ts";

const PACKAGE_MANAGERS = ["npm", "pnpm", "yarn", "bun"] as const;

type PackageManager = typeof PACKAGE_MANAGERS[number];

export function nodeCommands(folder: ProjectFolder, byLockFile: PackageManager): TestCommands | undefined {
  const manifest = asObject(folder.parse("package.json", parseManifest));
  const { test } = asObject(manifest.scripts);
  if (typeof test !== "string" || isPlaceholder(test)) return undefined;
  const declared = String(manifest.packageManager);
  const manager = PACKAGE_MANAGERS.find((name) => declared.startsWith(`${name}@`)) ?? byLockFile;
  return {
    // Some test runners would otherwise wait for changes, and pnpm would ask before it replaces `node_modules`.
    env: { CI: "true" },
    setup: [installCommand(folder, manager, declared)],
    // `bun test` is Bun's own runner, and not the script.
    verify: [manager === "bun" ? "bun run test" : `${manager} test`],
  };
}

/** A script that only prints and exits, such as the one that `npm init` writes, tests nothing. */
function isPlaceholder(script: string): boolean {
  const commands = script.replace(/"[^"]*"|'[^']*'/g, "text").split(/[;&|\n]+/);
  return commands.every((command) => /^(echo\s.*|echo|exit\s*\d*|true|false|)$/.test(command.trim()));
}

/** Installs what the lock file says, and makes no lock file where the project keeps none. */
function installCommand({ names }: ProjectFolder, manager: PackageManager, declared: string): string {
  switch (manager) {
    case "npm":
      return names.has("package-lock.json") || names.has("npm-shrinkwrap.json")
        ? "npm ci"
        : "npm install --no-package-lock";
    case "pnpm":
      return names.has("pnpm-lock.yaml") ? "pnpm install --frozen-lockfile" : "pnpm install --no-lockfile";
    case "yarn": {
      const isClassic = declared.startsWith("yarn@") ? declared.startsWith("yarn@1.") : !names.has(".yarnrc.yml");
      if (!names.has("yarn.lock")) return isClassic ? "yarn install --no-lockfile" : "yarn install --no-immutable";
      return isClassic ? "yarn install --frozen-lockfile" : "yarn install --immutable";
    }
    case "bun":
      return "bun install --frozen-lockfile";
  }
}

export function denoCommands(folder: ProjectFolder): TestCommands {
  const manifest = folder.parse("deno.json", parseManifest) ?? folder.parse("deno.jsonc", parseManifest);
  const hasTask = asObject(asObject(manifest).tasks).test !== undefined;
  return {
    // `deno install` leaves out what the tests import by a full specifier or a URL.
    setup: ["deno install", "deno test --no-run --no-check --permit-no-files"],
    verify: [hasTask ? "deno task test" : "deno test --allow-all"],
  };
}

/** The tools accept comments or a repeated key, so our stricter parser is only asked to explain a fault. */
function parseManifest(text: string, source: string): Json {
  const json = withoutComments(text).trim() || "{}";
  return tryParseJson(json) ?? parseJsonDocument(withoutComments(text), source);
}
