// What `init ci` reads from the checkout, so that its files work as they are written.
import { join } from "node:path";
import { isJsonObject } from "../../base/json.ts";
import { parseDocument } from "../../config/documents/documents.ts";
import { tryLstat, tryReadDir, tryReadText, unlessFailing } from "../../os/files.ts";
import { parseGitConfig } from "../../os/git/config_file.ts";
import type { ProjectCommands } from "./settings.ts";

type Toolchain = { file: string; holds?: RegExp; setup?: string; verify: string };

/** The first whose file is there counts. */
const TOOLCHAINS: readonly Toolchain[] = [
  { file: "pnpm-lock.yaml", setup: "pnpm install --frozen-lockfile", verify: "pnpm test" },
  { file: "yarn.lock", setup: "yarn install --frozen-lockfile", verify: "yarn test" },
  { file: "package-lock.json", setup: "npm ci", verify: "npm test" },
  { file: "package.json", holds: /"test"\s*:/, setup: "npm install --no-package-lock", verify: "npm test" },
  { file: "uv.lock", setup: "uv sync --locked", verify: "uv run --no-sync pytest -q" },
  { file: "Cargo.toml", setup: "cargo fetch", verify: "cargo test --offline" },
  { file: "go.mod", setup: "go mod download", verify: "go test ./..." },
  { file: "Makefile", holds: /^test\s*:/m, verify: "make test" },
];

const TEST_FOLDERS = ["test", "tests", "spec", "__tests__"];

/** `verify` is empty if the project's kind is unknown. */
export function guessCommands(top: string): ProjectCommands {
  const found = TOOLCHAINS.find(({ file, holds }) =>
    holds ? holds.test(tryReadText(join(top, file)) ?? "") : tryLstat(join(top, file))
  );
  return {
    setup: found?.setup ? [found.setup] : [],
    verify: found ? [found.verify] : [],
    protect: TEST_FOLDERS.filter((name) => tryLstat(join(top, name))?.isDirectory).map((name) => `${name}/**`),
  };
}

/** The names of the workflows in these folders that run on a push or a pull request. */
export function findBuildWorkflows(top: string, folders: readonly string[]): string[] {
  const paths = folders.flatMap((folder) =>
    tryReadDir(join(top, folder)).filter(({ name }) => /\.ya?ml$/i.test(name)).map(({ name }) => `${folder}/${name}`)
  );
  return paths.sort().flatMap((path) => {
    const workflow = unlessFailing(() => parseDocument(tryReadText(join(top, path)) ?? "", path));
    if (!isJsonObject(workflow)) return [];
    const events = isJsonObject(workflow.on) ? Object.keys(workflow.on) : [workflow.on].flat();
    return events.includes("push") || events.includes("pull_request") ? String(workflow.name ?? path) : [];
  });
}

/** The user or organisation of the checkout's remotes, if they all have the same one. */
export function findOwner(gitFolder: string): string | undefined {
  const urls = parseGitConfig(tryReadText(join(gitFolder, "config")) ?? "").filter(({ name }) => name === "remote.url");
  // A path on this machine has no colon, and no owner.
  const owners = new Set(urls.map(({ value }) => /^[^/]+:(?:.*\/)?([\w.-]+)\/[\w.-]+\/?$/.exec(value)?.[1]));
  return owners.size === 1 ? [...owners][0] : undefined;
}
