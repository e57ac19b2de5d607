const PLAIN_NAME = /^[\w.@+:/-]{1,60}$/;

/** Lists a checkout's names in about `maxChars`. Those that do not fit, or are not plain, are only counted. */
export function listNames(names: readonly string[], maxChars: number): string {
  let length = 0;
  const shown = names.filter((name) => PLAIN_NAME.test(name) && (length += name.length + 1) <= maxChars);
  const others = names.length - shown.length;
  return [...shown, ...others > 0 ? [`(${others} not shown)`] : []].join(" ");
}
