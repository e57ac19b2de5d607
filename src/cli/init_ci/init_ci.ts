import { dirname, join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { VERSION } from "../../base/version.ts";
import { isVariablePrefix, toVariablePrefix } from "../../config/model/providers.ts";
import { invalidInput } from "../../core/errors.ts";
import type { ForgeName } from "../../forge/forge.ts";
import { replaceFile } from "../../os/file_writes.ts";
import { tryLstat, tryReadDir, tryReadText } from "../../os/files.ts";
import { findCheckout } from "../../os/git/checkout.ts";
import { resolveLinks } from "../../os/real_paths.ts";
import { UsageError } from "../../views/arguments.ts";
import { findProjectCommands, type GivenCommands, HOW_TO_NAME_COMMANDS } from "../init/project_commands.ts";
import { workflowFiles } from "./actions.ts";
import { pipelineText } from "./gitlab.ts";
import { findBuildWorkflows, findOwner } from "./project.ts";
import { type Files, LABEL } from "./settings.ts";
import { specFiles } from "./specs.ts";

const GITHUB_WORKFLOWS = ".github/workflows";
const GITEA_WORKFLOWS = ".gitea/workflows";

export type CiRequest = GivenCommands & {
  forge: ForgeName;
  provider?: string;
  action?: string;
  force?: boolean;
};

/** The files of one forge, and what its user has still to do. */
type Setup = { files: Files; steps: string[] };

/** Writes the workflows and their specs into the checkout that holds `directory`, and gives the lines to print. */
export function initCi(request: CiRequest, directory: string): string[] {
  const { top, gitFolders: [gitFolder] = [] } = findCheckout(directory) ?? {};
  if (!top || !gitFolder) throw invalidInput(`${directory} is not in a git checkout. Run this in the project's`);
  const { forge } = request;
  const commands = findProjectCommands(top, request);
  if (!commands) throw new UsageError(`no test command was found; name the commands with ${HOW_TO_NAME_COMMANDS}`);
  const provider = toVariablePrefix(request.provider ?? "OPENAI");
  if (!isVariablePrefix(provider)) throw new UsageError("--provider must be a prefix of variables, such as ANTHROPIC");

  const { files, steps } = forge === "gitlab"
    ? gitlabSetup(provider)
    : actionsSetup(forge, top, provider, request.action ?? defaultAction(gitFolder));
  const all = { ...files, ...inFolder(`.${forge}/agentao`, specFiles(commands)) };
  writeAll(top, all, request.force ?? false);
  return [
    ...Object.keys(all).map((path) => `Wrote ${path}`),
    "",
    `A change is proved with: ${[...commands.setup, ...commands.verify].join(" && ")}`,
    "Before you commit these files to the default branch:",
    ...steps.map((step) => `- ${step}`),
  ];
}

/** The action runs with the token, so its default place is one that the project's own owner controls. */
function defaultAction(gitFolder: string): string {
  const owner = findOwner(gitFolder);
  if (!owner) throw new UsageError(`say where Agentao's action is, such as --action OWNER/agentao@v${VERSION}`);
  return `${owner}/agentao@v${VERSION}`;
}

function actionsSetup(forge: "github" | "gitea", top: string, provider: string, action: string): Setup {
  if (!/^[\w.][\w.:/-]*\/[\w./-]+(@[\w./-]+)?$/.test(action)) throw new UsageError("--action must be OWNER/NAME@REF");
  const folder = forge === "github" ? GITHUB_WORKFLOWS : giteaWorkflowFolder(top);
  const found = findBuildWorkflows(top, [folder]);
  const builds = found.length > 0 ? found : ["CI"];
  return {
    files: inFolder(folder, workflowFiles({ forge, action, provider, builds })),
    steps: [
      `See that ${action} is Agentao's repository, or your mirror of it.`,
      `Add the secret ${provider}_API_KEY, the variable ${provider}_MODEL, and if need be ${provider}_BASE_URL.`,
      forge === "github"
        ? "Add the secret AGENTAO_FORGE_TOKEN, or let Actions create pull requests; those then start no CI."
        : "Add the secret AGENTAO_FORGE_TOKEN: an administrator's, with write:repository, write:issue and read:user.",
      `Create the label "${LABEL}".`,
      ...found.length > 0 ? [] : [`Name the workflow to repair in ${folder}/agentao-repair.yml; "CI" is a guess.`],
    ],
  };
}

/** Gitea and Forgejo read only the first folder that they find, so a new one would turn the project's workflows off. */
function giteaWorkflowFolder(top: string): string {
  const folder = [".forgejo/workflows", GITEA_WORKFLOWS, GITHUB_WORKFLOWS]
    .find((name) => tryReadDir(join(top, name)).length > 0) ?? GITEA_WORKFLOWS;
  if (folder !== GITHUB_WORKFLOWS || !tryLstat(join(top, ".github/agentao"))) return folder;
  // The workflows for GitHub have the same names, and must stay.
  if (tryReadDir(join(top, folder)).every(({ name }) => name.startsWith("agentao-"))) return GITEA_WORKFLOWS;
  throw invalidInput(
    `${folder} has Agentao's workflows for GitHub, so Gitea needs ${GITEA_WORKFLOWS}, and will then read only that. ` +
      "Copy your own workflows there, and run this again",
  );
}

function gitlabSetup(provider: string): Setup {
  const path = ".gitlab/agentao/pipeline.yml";
  return {
    files: { [path]: pipelineText() },
    steps: [
      `Add to .gitlab-ci.yml: include: [{ local: ${path} }]`,
      "Set AGENTAO_IMAGE to an image with git, curl, jq and the project's tools.",
      "Unless that has agentao, set AGENTAO_RELEASE_URL to the folder with a release's archives and SHA256SUMS.",
      `Add ${provider}_API_KEY, ${provider}_MODEL and LLM_PROVIDER=${provider}, for the environment agentao-model only.`,
      "Add AGENTAO_FORGE_TOKEN (scope api, role Developer), protected, for the environment agentao-forge only.",
      "Create a pipeline trigger token, and a webhook for issues, comments and merge requests that calls " +
      "/api/v4/projects/ID/ref/DEFAULT_BRANCH/trigger/pipeline?token=TOKEN",
      `Create the label "${LABEL}".`,
    ],
  };
}

function inFolder(folder: string, files: Files): Files {
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));
}

/** Every path is checked before the first is written. */
function writeAll(top: string, files: Files, mayReplace: boolean): void {
  for (const [name, text] of Object.entries(files)) {
    const path = join(top, name);
    if (!isWithin(resolveLinks(dirname(path)), top)) throw invalidInput(`A symlink leads ${name} out of the checkout`);
    if (!mayReplace && tryLstat(path) && tryReadText(path) !== text) {
      throw invalidInput(`${name} exists and differs, so nothing was written. Add --force to replace it`);
    }
  }
  for (const [name, text] of Object.entries(files)) {
    Deno.mkdirSync(dirname(join(top, name)), { recursive: true });
    replaceFile(join(top, name), text);
  }
}
