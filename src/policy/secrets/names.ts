// Tells from a name whether its value is a secret.

// The patterns for variables are matched against a name's words, in upper case and joined by underscores.

/** Words that mean a secret wherever they stand: `TF_TOKEN_app`, `PGPASSWORD`, `SSH_PRIVATE_KEY_B64`. */
const SECRET_WORD = new RegExp(
  [
    "PASSW(OR)?D|PASSPHRASE",
    "(TOKEN|SECRET|APIKEY)\\d*(_|$)",
    "(^|_)(JWT|CREDENTIALS?|CREDS)(_|$)",
    "(^|_)(API|ACCESS|ACCOUNT|APP|AUTH|DEPLOY|ENCRYPTION|GPG|LICENSE|MASTER|PRIVATE|SIGNING|SSH)_KEYS?(_|$)",
    "(^|_)AUTH_CONFIG$|_(PASS|PWD|PAT)$",
  ].join("|"),
);

/** A last word which says that the value is a setting about a secret: `TOKEN_URL`, `JWT_ISSUER`, `SECRET_NAME`. */
const SETTING_WORD = new RegExp(
  "_(ALGORITHM|ARN|AUDIENCE|BACKEND|COMMAND|COUNT|DIR|ENABLED|ENDPOINT|EXPIRY|FILE|HEADER|HELPER|HOST|ISSUER|LENGTH|" +
    "LIMIT|NAME|PATH|PROVIDER|REGION|STORE|TIMEOUT|TTL|TYPE|URI|URL|USER|USERNAME)$",
);

/** Keys that identify or route something, and open nothing. */
const ORDINARY_KEY = /(^|_)(CACHE|FOREIGN|IDEMPOTENCY|ISSUE|PARTITION|PRIMARY|PROJECT|PUBLIC|ROUTING|SHARD|SORT)_KEY$/;

/** Words that are used for secrets and for much else, also at the end of another word, as in `MINIO_SECRETKEY`. */
const AMBIGUOUS_WORD =
  /(^|_)(AUTH|AUTHORIZATION|BEARER|COOKIE|DSN|HOOK|KEYS?|PASS|PAT|SALT|SAS|SECRETS|TOKENS|WEBHOOK)(_|$)|(?<!PUB|PUBLIC|HOST|CACHE)KEY$/;

/** `npmAuthToken` and `npm-auth.token` both give `NPM_AUTH_TOKEN`. */
function wordsOf(name: string): string {
  return name.replace(/([a-z])([A-Z])/g, "$1_$2").replace(/[^A-Za-z0-9]+/g, "_").toUpperCase();
}

/** Whether the name of a variable or a setting says that it holds a secret. */
export function isSecretName(name: string): boolean {
  const words = wordsOf(name);
  if (words.endsWith("_KEY") && !ORDINARY_KEY.test(words)) return true;
  return SECRET_WORD.test(words) && !SETTING_WORD.test(words);
}

/** Whether a name has to do with secrets at all, so that its value has to decide. */
export function hintsAtSecret(name: string): boolean {
  const words = wordsOf(name);
  return SECRET_WORD.test(words) || (AMBIGUOUS_WORD.test(words) && !ORDINARY_KEY.test(words));
}

/** Whether the file that a variable names holds a secret, as with `AWS_WEB_IDENTITY_TOKEN_FILE`. */
export function namesSecretFile(variable: string): boolean {
  return isSecretName(wordsOf(variable).replace(/_(FILE|PATH)$/, ""));
}

/** Whether the key of a JSON object names a secret. `key`, `max_tokens` and `password_file` are ordinary. */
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
  return isSecretKey(name) || isSecretName(name) ||
    /(key|auth[nz]?|authentication|authorisation|sig|signature|jwt|(access|pass)[-_]?code)([-_]?v?\d+)?$/i.test(name) ||
    /^(code|pass|pat|pwd)$/i.test(name) ||
    /(^|[-_])(auth|authentication|authorization|api[-_]?key|token|secret)[-_](?!(type|url|method)$)/i.test(name);
}
