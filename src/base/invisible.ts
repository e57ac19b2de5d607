/**
 * Unicode tag characters and long runs of variation selectors. No editor shows them, yet a model can read a message
 * that is spelled in them. The flags of England, Scotland and Wales are made of tags, so they are matched first.
 */
const INVISIBLE =
  /(\u{1f3f4}\u{e0067}\u{e0062}[\u{e0061}-\u{e007a}]{3}\u{e007f})|[\u{e0000}-\u{e007f}]+|\p{Variation_Selector}{3,}/gu;

/** Matches what `markInvisible` puts into a text. */
export const INVISIBLE_MARK = /\[\d+ invisible characters?\]/;

/** Puts a count in the place of each run of invisible characters. */
export function markInvisible(text: string): string {
  // Nearly every text gets no further than this, which is much faster than the search by code points.
  if (!/\udb40|[\ufe00-\ufe0f]{3}/.test(text)) return text;
  return text.replace(INVISIBLE, (run, flag?: string) => {
    const { length } = [...run];
    return flag ?? `[${length} invisible character${length === 1 ? "" : "s"}]`;
  });
}
