export function randomId(hexDigits: 8 | 12): string {
  return crypto.getRandomValues(new Uint8Array(hexDigits / 2)).toHex();
}
