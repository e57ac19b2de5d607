/** A run of at least `minLength` backticks that is longer than any in the text, so that the text cannot close it. */
export function codeFence(text: string, minLength: number): string {
  const length = text.matchAll(/`+/g).reduce((length, [run]) => Math.max(length, run.length + 1), minLength);
  return "`".repeat(length);
}
