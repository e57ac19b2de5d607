/** A recognisable format of secret, such as a GitHub token. */
type Shape = {
  kind: string;
  pattern: RegExp;
  /** Ordinary source code can look like this too, so it is only for stored records. */
  broad?: true;
};

// Matching is linear: a pattern that can fail after an unbounded run starts only where no such run is under way.
// Runs are written `x{20}x*` because `x{20,}` keeps a backtracking entry for every character.
const SHAPES: readonly Shape[] = [
  {
    kind: "private_key_block",
    pattern:
      /-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:(?:[\w\s+/=\\:,.]|-(?!--)){1,16384}-----END [A-Z ]{1,50}-----|[\s\d\\rn]{0,20}[A-Za-z0-9+/]{40}[A-Za-z0-9+/=\s\\]*)/g,
  },
  { kind: "anthropic_api_key", pattern: /(?<![A-Za-z0-9])sk-ant-[\w-]{40}[\w-]*/g },
  // The look-ahead spares names made of words, such as the CSS class `sk-folding-cube-animation`.
  { kind: "openai_api_key", pattern: /(?<![A-Za-z0-9])sk-(?=[a-z_-]{0,40}(?:[A-Z0-9]|[a-z]{20}))[\w-]{20}[\w-]*/g },
  { kind: "google_api_key", pattern: /(?<![A-Za-z0-9])AIza[\w-]{35}/g },
  { kind: "aws_access_key", pattern: /\bA[KS]IA[A-Z0-9]{16}\b/g },
  { kind: "github_token", pattern: /\b(?:gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{36})\w*/g },
  { kind: "gitlab_token", pattern: /\bgl(?:pat|dt|rt|cbt|ptt)-[\w-]{20}[\w.-]*/g },
  { kind: "npm_token", pattern: /\bnpm_[A-Za-z0-9]{36}\b/g },
  { kind: "pypi_token", pattern: /\bpypi-AgE[\w-]{50}[\w-]*/g },
  { kind: "vault_token", pattern: /\bhv[sb]\.[\w-]{24}[\w-]*/g },
  { kind: "slack_token", pattern: /\bxox[a-z]-[A-Za-z0-9-]{10}[A-Za-z0-9-]*/g },
  { kind: "jwt", pattern: /(?<![\w-])eyJ[\w-]{5}[\w-]*\.[\w-]{5}[\w-]*\.[\w-]{5}[\w-]*/g },
  { kind: "bearer", pattern: /\bBearer {1,4}(?=[\w.~+/-]{0,40}\d)[\w.~+/-]{20}[\w.~+/=-]*/g },
  {
    kind: "bearer",
    broad: true,
    pattern:
      /\b(?:authorization[\\"']{0,2}[ \t]{0,8}[:=][ \t]{0,8}[\\"']{0,2}(?:(?:bearer|basic|token) )?|bearer {1,4})[\w.~+/=-]{20}[\w.~+/=-]*/gi,
  },
  { kind: "url_password", broad: true, pattern: /(?<=:\/\/[^\s:/@]{0,64}:)[^\s/@[]{1,256}(?=@)/g },
  {
    kind: "kv_secret",
    broad: true,
    pattern:
      /(?:(?:api|access|secret|private)[ _-]?key|token|secret|password|passwd)[\\"']{0,2}[ \t]{0,8}[:=][ \t]{0,8}(?!\\?["']?\[REDACTED)(?:\\?"[^"\n]{8,512}"|'[^'\n]{8,512}'|\\?["']?[^\s"']{8}[^\s"']*)/gi,
  },
];

/** Shorter text cannot match any pattern. */
const SHORTEST_SHAPE = 8;

/** The kind of the first secret shape that the text holds. */
export function secretKindIn(text: string): string | undefined {
  const kind = SHAPES.find(({ pattern }) => text.search(pattern) >= 0)?.kind;
  return kind ?? (/-----BEGIN [A-Z ]{0,30}PRIVATE KEY/.test(text) ? "private_key_block" : undefined);
}

/** The parts of a text that are hardly ever anything but a secret. */
export function findTokens(text: string): string[] {
  if (text.length < SHORTEST_SHAPE) return [];
  return SHAPES.flatMap(({ pattern, broad }) => broad ? [] : text.match(pattern) ?? []);
}

/** Replaces whatever looks like a secret by `[REDACTED:<kind>]`, and counts each kind in `hits`. */
export function redactShapes(text: string, hits: Record<string, number> = {}): string {
  return redact(text, true, hits);
}

/** Replaces only the shapes that are hardly ever anything but a secret. */
export function redactTokens(text: string): string {
  return redact(text, false, {});
}

function redact(text: string, broadly: boolean, hits: Record<string, number>): string {
  if (text.length < SHORTEST_SHAPE) return text;
  for (const { kind, pattern, broad } of SHAPES) {
    if (broad && !broadly) continue;
    text = text.replace(pattern, () => {
      hits[kind] = (hits[kind] ?? 0) + 1;
      return `[REDACTED:${kind}]`;
    });
  }
  return text;
}
