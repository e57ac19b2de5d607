// Amazon Bedrock is set up by AWS's standard variables, as a CI's OIDC step leaves them.
import { type Environment, withoutUnset } from "../../base/json.ts";
import type { ModelSettings } from "../../core/ports/model.ts";
import { variable } from "../env_file.ts";

export const BEDROCK = "BEDROCK";

/** AWS's own name for `BEDROCK_API_KEY`. */
export const BEDROCK_TOKEN_VARIABLE = "AWS_BEARER_TOKEN_BEDROCK";

export const AWS_CREDENTIAL_VARIABLES = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];

/** The endpoint of the region that the variables name. A malformed region names none, as it could name another host. */
export function bedrockUrl(variables: Environment): string | undefined {
  const region = readRegion(variables);
  return region && `https://bedrock-runtime.${region}.amazonaws.com`;
}

export function readAwsCredentials(variables: Environment): ModelSettings["aws"] {
  const [accessKeyId, secretAccessKey, sessionToken] = AWS_CREDENTIAL_VARIABLES.map((name) =>
    variable(variables, name)
  );
  if (!accessKeyId || !secretAccessKey) return undefined;
  return withoutUnset({ accessKeyId, secretAccessKey, sessionToken, region: readRegion(variables) });
}

function readRegion(variables: Environment): string | undefined {
  const region = (variable(variables, "AWS_REGION") ?? variable(variables, "AWS_DEFAULT_REGION"))?.toLowerCase();
  return /^[a-z]+(-[a-z]+)+-\d+$/.test(region ?? "") ? region : undefined;
}
