import type { Environment } from "../../base/json.ts";
import type { Confinement } from "../plan/confinement.ts";

/** Java reads neither `TMPDIR` nor the proxy variables, so it is given both as properties. The operator's own win. */
export function javaVariables(environment: Environment, { tempDirectory, network, mounts }: Confinement): Environment {
  const proxy = network === "hosts" ? URL.parse(environment.HTTPS_PROXY ?? "") : null;
  const temp = mounts?.privateTmp ? [] : [`"-Djava.io.tmpdir=${tempDirectory}"`];
  const proxied = proxy
    ? [
      ...["http", "https"].map((scheme) =>
        `-D${scheme}.proxyHost=${proxy.hostname} -D${scheme}.proxyPort=${proxy.port}`
      ),
      `-Dhttp.nonProxyHosts=${environment.NO_PROXY?.replaceAll(",", "|") ?? ""}`,
      // Maven 3.9 ignores the others without this.
      "-Daether.connector.http.useSystemProperties=true",
    ]
    : [];
  // Java announces this variable on stderr, so it is set only where it is needed.
  const added = [...temp, ...proxied];
  return added.length > 0
    ? { JAVA_TOOL_OPTIONS: [...added, environment.JAVA_TOOL_OPTIONS ?? ""].join(" ").trim() }
    : {};
}
