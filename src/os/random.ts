/**
 * This uses the global `crypto`, which loads on first use, so commands that only read never pay to load `node:crypto`.
 */
export const randomHex = (bytes: number): string =>
  Buffer.from(crypto.getRandomValues(new Uint8Array(bytes))).toString('hex');
