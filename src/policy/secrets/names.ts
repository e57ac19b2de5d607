// Tells from a name whether its value is a secret.

/** Whether an environment variable's name says that it holds a secret. */
export function isSecretName(variable: string): boolean {
  return /PASSW(OR)?D|PASSPHRASE|(^|_)SECRET_|(TOKEN|SECRET|APIKEY)$|_(KEY|PASS|PWD|PAT|CREDENTIALS?)$/i.test(variable);
}

/** The same for the key of a JSON object. `key`, `max_tokens` and `password_file` are ordinary. */
export function isSecretKey(key: string): boolean {
  return /(token|secret|passw(or)?d|passphrase|credentials?|authorization|cookie|(api|access|secret|private)[_-]?key)$/i
    .test(key);
}

/** Keys that only label or route a request, and the special tokens of a model's vocabulary. */
const ORDINARY_FIELD =
  /(cache|idempotency|partition|routing|shard|sort|public)[-_]?key$|^(bos|eos|eot|pad|sep|stop|unk)[-_]token$/i;

/** The same for a request header or a query parameter, where a bare `key`, `sig` or `code` is a credential too. */
export function isCredentialField(name: string): boolean {
  if (ORDINARY_FIELD.test(name)) return false;
  return isSecretKey(name) || isSecretName(name.replaceAll("-", "_")) ||
    /(key|auth[nz]?|authentication|authorisation|sig|signature|jwt|(access|pass)[-_]?code)([-_]?v?\d+)?$/i.test(name) ||
    /^(code|pass|pat|pwd)$/i.test(name) ||
    /(^|[-_])(auth|authentication|authorization|api[-_]?key|token|secret)[-_](?!(type|url|method)$)/i.test(name);
}
