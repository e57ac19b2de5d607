import type { Environment } from "../../base/json.ts";
import type { Confinement } from "../plan/confinement.ts";

/** Java reads neither `TMPDIR` nor the proxy variables, so it is given both as properties. The operator's own win. */
export function javaVariables(environment: Environment, { tempDirectory, network }: Confinement): Environment {
  const proxy = network === "hosts" ? URL.parse(environment.HTTPS_PROXY ?? "") : null;
  const own = [`"-Djava.io.tmpdir=${tempDirectory}"`, environment.JAVA_TOOL_OPTIONS];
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
  return { JAVA_TOOL_OPTIONS: [...own, ...proxied].filter(Boolean).join(" ") };
}
