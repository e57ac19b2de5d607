/**
 * Reads a body up to a limit, and drops the rest unread. The stream is already decompressed, so the limit also holds
 * for a small body that unpacks to gigabytes.
 */
export async function readAtMost(
  response: Response,
  maxBytes: number,
): Promise<{ bytes: Uint8Array<ArrayBuffer>; isCut: boolean }> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    if ((size += chunk.length) > maxBytes) break;
  }
  return { bytes: await new Blob(chunks).slice(0, maxBytes).bytes(), isCut: size > maxBytes };
}

/** Reads a body of any length, and keeps only its last bytes. */
export async function readEnd(response: Response, maxBytes: number): Promise<Uint8Array<ArrayBuffer>> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    while (size - chunks[0]!.length >= maxBytes) size -= chunks.shift()!.length;
  }
  return await new Blob(chunks).slice(-maxBytes).bytes();
}
