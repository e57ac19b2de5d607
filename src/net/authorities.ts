import { delimiter, join } from "node:path";
import type { Environment } from "../base/json.ts";
import { messageOf } from "../core/errors.ts";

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
    return path ? [namedBundle(name, path)] : [];
  });
  const inFolders = environment.SSL_CERT_DIR?.split(delimiter).flatMap(filesIn).map(readIfPresent) ?? [];
  const texts = [...named, ...inFolders, ...await systemAuthorities()];
  return [...new Set(texts.flatMap(certificatesIn))];
}

function certificatesIn(text: string | undefined): string[] {
  return text?.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
}

function namedBundle(variable: string, path: string): string {
  try {
    const text = Deno.readTextFileSync(path);
    if (certificatesIn(text).length === 0) throw new Error("it holds no certificate in PEM format");
    return text;
  } catch (error) {
    throw new Error(`${variable} names "${path}", which cannot be used: ${messageOf(error)}`);
  }
}

async function systemAuthorities(): Promise<string[]> {
  const bundle = SYSTEM_BUNDLES.values().map(readIfPresent).find(Boolean) ?? "";
  if (Deno.build.os === "linux") return [bundle];
  // Elsewhere the store is not a file. Older versions of Deno cannot list it.
  const { default: tls } = await import("node:tls");
  return [bundle, ...(tls as { getCACertificates?(store: "system"): string[] }).getCACertificates?.("system") ?? []];
}

function filesIn(folder: string): string[] {
  try {
    return Array.from(Deno.readDirSync(folder), ({ name }) => join(folder, name));
  } catch {
    return [];
  }
}

function readIfPresent(path: string): string | undefined {
  try {
    return Deno.readTextFileSync(path);
  } catch {
    return undefined;
  }
}
