import type { Http } from "../net/http.ts";
import { gitea } from "./apis/gitea.ts";
import { github } from "./apis/github.ts";
import { gitlab } from "./apis/gitlab.ts";
import type { Connection } from "./apis/rest_client.ts";
import type { Forge, ForgeName } from "./forge.ts";
import type { Target } from "./target.ts";

const FORGES: Record<ForgeName, (connection: Connection) => Forge> = { github, gitlab, gitea };

export function connect(target: Target, http: Http, signal: AbortSignal): Forge {
  return FORGES[target.forge]({ target, http, signal });
}
