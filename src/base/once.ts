/** Makes a value on the first call, and gives the same one from then on. A call that throws is tried again. */
export function once<T extends object>(make: () => T): () => T {
  let value: T | undefined;
  return () => value ??= make();
}
