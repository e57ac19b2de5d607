import { createPrivateKey, createPublicKey, type KeyObject, X509Certificate } from "node:crypto";
import { unlessFailing } from "../os/files.ts";

/** Throws unless TLS can use this pair. For one that it cannot use, some versions of Deno abort the process. */
export function checkClientCertificate({ cert, key }: { cert: string; key: string }): void {
  const certificate = parseBlock(cert, "CERTIFICATE", (pem) => new X509Certificate(pem));
  if (!certificate) throw new Error("the client certificate is not in PEM form");
  if (isVersion1(certificate.raw)) {
    throw new Error(
      "the client certificate is X.509 version 1; issue it again with an extension, which makes it version 3",
    );
  }
  const publicKey = parseBlock(key, "PRIVATE KEY", (pem) => createPublicKey(createPrivateKey(pem)));
  if (!publicKey) throw new Error("the client certificate's key is encrypted, or not in PEM form");
  if (!isSupported(publicKey)) {
    throw new Error("the client certificate's key must be RSA of 2048 to 8192 bits, P-256, P-384, P-521 or Ed25519");
  }
  const encoded = (publicKey: KeyObject) => publicKey.export({ type: "spki", format: "pem" });
  if (encoded(certificate.publicKey) !== encoded(publicKey)) {
    throw new Error("the key does not belong to the client certificate, which must come first in its file");
  }
}

/** Parses the first PEM block of a kind. The parser's own error is dropped, since it might quote the key. */
function parseBlock<T>(text: string, kind: string, parse: (pem: string) => T): T | undefined {
  const block = new RegExp(`-----BEGIN [A-Z ]*${kind}-----[^]*?-----END [A-Z ]+-----`).exec(text)?.[0] ?? "";
  return unlessFailing(() => parse(block));
}

/** In DER, later versions have a version field, tagged 0xa0, first inside the certificate's two outer sequences. */
function isVersion1(der: Uint8Array): boolean {
  const skipHeader = (at: number) => at + 2 + Math.max(0, (der[at + 1] ?? 0) - 0x80);
  return der[skipHeader(skipHeader(0))] !== 0xa0;
}

function isSupported({ asymmetricKeyType: type, asymmetricKeyDetails }: KeyObject): boolean {
  const { modulusLength: bits = 0, namedCurve = "" } = asymmetricKeyDetails ?? {};
  if (type === "rsa") return bits >= 2048 && bits <= 8192;
  return type === "ed25519" || /^(prime256v1|secp(384|521)r1|p-?(256|384|521))$/i.test(namedCurve);
}
