/** How long a server asks its client to wait, if it says so. */
export function retryAfterMs(headers: Headers): number | undefined {
  const value = headers.get("retry-after") ?? "";
  const waitMs = parseFloat(headers.get("retry-after-ms") ?? "") ||
    (/^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now());
  // A date in the past only shows that the clocks differ. Not waiting at all would use up the attempts at once.
  return waitMs >= 0 ? waitMs : undefined;
}
