import { delimiter, join } from "node:path";
import type { Environment } from "../base/json.ts";
import { messageOf } from "../core/errors.ts";
import { tryReadDir, unlessFailing } from "../os/files.ts";

const FILE_VARIABLES = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "DENO_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];

const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

/** The certificate authorities to trust besides Deno's own: the system's, and those that the usual variables name. */
export async function trustedAuthorities(environment: Environment): Promise<string[]> {
  const named = FILE_VARIABLES.flatMap((name) => {
    const path = environment[name]?.trim();
    return path ? [readBundle(name, path)] : [];
  });
  const folders = environment.SSL_CERT_DIR?.split(delimiter) ?? [];
  const inFolders = folders.flatMap((folder) => tryReadDir(folder).map(({ name }) => tryRead(join(folder, name))));
  const texts = [...named, ...inFolders, ...await systemAuthorities()];
  return [...new Set(texts.flatMap(extractCertificates))];
}

function extractCertificates(text: string | undefined): string[] {
  return text?.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
}

function readBundle(variable: string, path: string): string {
  try {
    const text = Deno.readTextFileSync(path);
    if (extractCertificates(text).length === 0) throw new Error("it holds no certificate in PEM format");
    return text;
  } catch (error) {
    throw new Error(`${variable} names "${path}", which cannot be used: ${messageOf(error)}`);
  }
}

async function systemAuthorities(): Promise<string[]> {
  const bundle = SYSTEM_BUNDLES.values().map(tryRead).find(Boolean) ?? "";
  if (Deno.build.os === "linux") return [bundle];
  // On other systems the certificate store is not a file. Older versions of Deno cannot list it.
  const { default: tls } = await import("node:tls");
  return [bundle, ...(tls as { getCACertificates?(store: "system"): string[] }).getCACertificates?.("system") ?? []];
}

function tryRead(path: string): string | undefined {
  return unlessFailing(() => Deno.readTextFileSync(path));
}
