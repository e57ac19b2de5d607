// Which repository to talk to, and with which token. Only flags and the CI's variables decide that.
import type { Environment } from "../base/json.ts";
import { parseHttpUrl } from "../base/urls.ts";
import { invalidInput } from "../core/errors.ts";
import { FORGE_NAMES, type ForgeName } from "./forge.ts";

export type Target = {
  forge: ForgeName;
  apiUrl: string;
  gitUrl: string;
  /** `OWNER/NAME`, with any subgroups on GitLab. */
  repo: string;
  token: string;
  /** The variable that held the token, for messages. */
  tokenVariable: string;
  /** The CI runs for another repository, so its event's numbers and branches mean nothing in this one. */
  isElsewhere: boolean;
};

export type TargetFlags = { forge?: ForgeName; "api-url"?: string; repo?: string };

export const TARGET_FLAGS = {
  forge: { value: "NAME", choices: FORGE_NAMES, help: "The kind of forge; Forgejo is gitea (default: the CI's)" },
  "api-url": { value: "URL", help: "The root of its API (default: the CI's)" },
  repo: { value: "OWNER/NAME", help: "The repository (default: the CI's)" },
} as const;

const CONVENTIONS: Record<ForgeName, { apiPath: string; publicApi?: string; tokens: string[] }> = {
  github: { apiPath: "/api/v3", publicApi: "https://api.github.com", tokens: ["GITHUB_TOKEN", "GH_TOKEN"] },
  gitlab: { apiPath: "/api/v4", publicApi: "https://gitlab.com/api/v4", tokens: ["GITLAB_TOKEN"] },
  gitea: { apiPath: "/api/v1", tokens: ["GITEA_TOKEN", "FORGEJO_TOKEN"] },
};

export function findTarget(flags: TargetFlags, environment: Environment): Target {
  const ci = targetOfCi(environment);
  const forge = flags.forge ?? forgeAt(flags["api-url"]) ?? ci.forge;
  if (!forge) throw invalidInput(`No CI says which forge this is: pass --forge ${FORGE_NAMES.join("|")}`);
  const defaults = forge === ci.forge || !ci.forge ? ci : {};
  const address = flags["api-url"] || defaults["api-url"] || CONVENTIONS[forge].publicApi;
  if (!address) throw invalidInput("No CI says where the forge is: pass --api-url, such as https://HOST/api/v1");
  const repo = flags.repo || defaults.repo;
  if (!repo) throw invalidInput("No CI says which repository this is: pass --repo OWNER/NAME");
  if (!/^[\w.-]+(\/[\w.-]+)+$/.test(repo) || /(^|\/)\.+(\/|$)/.test(repo)) {
    throw invalidInput("--repo must have the form OWNER/NAME");
  }
  const { apiUrl, webUrl } = urlsOf(forge, address);
  const isElsewhere = Boolean(ci.repo) && ci.repo?.toLowerCase() !== repo.toLowerCase();
  return { forge, apiUrl, gitUrl: `${webUrl}/${repo}.git`, repo, isElsewhere, ...findToken(forge, environment) };
}

function targetOfCi(environment: Environment): TargetFlags {
  if (environment.GITLAB_CI) {
    return { forge: "gitlab", "api-url": environment.CI_API_V4_URL, repo: environment.CI_PROJECT_PATH };
  }
  // The runners of Gitea and Forgejo set GitHub's variables too.
  const isGitea = environment.GITEA_ACTIONS || environment.FORGEJO_ACTIONS;
  const address = environment.GITHUB_API_URL;
  const forge = isGitea ? "gitea" : forgeAt(address) ?? (environment.GITHUB_ACTIONS ? "github" : undefined);
  return { forge, "api-url": address, repo: environment.GITHUB_REPOSITORY };
}

function forgeAt(address = ""): ForgeName | undefined {
  const trimmed = address.replace(/\/+$/, "");
  return FORGE_NAMES.find((name) =>
    trimmed.endsWith(CONVENTIONS[name].apiPath) || trimmed === CONVENTIONS[name].publicApi
  );
}

/** Git's address follows from the API's, never from a reply, so that the token goes to no other server. */
function urlsOf(forge: ForgeName, address: string): { apiUrl: string; webUrl: string } {
  const url = parseHttpUrl(address);
  if (!url || url.username || url.password || url.search) {
    throw invalidInput("--api-url must be an http or https URL with no credentials or query in it");
  }
  const given = url.origin + url.pathname.replace(/\/+$/, "");
  if (forge === "github" && /^https:\/\/(api\.)?(github\.com|[\w-]+\.ghe\.com)$/.test(given)) {
    const host = url.host.replace(/^api\./, "");
    return { apiUrl: `https://api.${host}`, webUrl: `https://${host}` };
  }
  const { apiPath } = CONVENTIONS[forge];
  const webUrl = given.endsWith(apiPath) ? given.slice(0, -apiPath.length) : given;
  return { apiUrl: webUrl + apiPath, webUrl };
}

function findToken(forge: ForgeName, environment: Environment): Pick<Target, "token" | "tokenVariable"> {
  const { tokens } = CONVENTIONS[forge];
  // On Gitea's own runners, GITHUB_TOKEN is a token of Gitea's. Anywhere else it must not be sent there.
  const ofRunner = forge === "gitea" && targetOfCi(environment).forge === "gitea" ? ["GITHUB_TOKEN"] : [];
  const tokenVariable = ["AGENTAO_FORGE_TOKEN", ...tokens, ...ofRunner].find((name) => environment[name]?.trim());
  if (!tokenVariable) throw invalidInput(`There is no token for the forge: set AGENTAO_FORGE_TOKEN or ${tokens[0]}`);
  const token = environment[tokenVariable]!.trim();
  if (!/^[!-~]+$/.test(token)) {
    throw invalidInput(`${tokenVariable} must hold one token, with no spaces or line breaks`);
  }
  return { token, tokenVariable };
}
