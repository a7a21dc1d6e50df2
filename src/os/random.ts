/** The global is loaded when it is first used, which spares `node:crypto` to commands that only read. */
export const randomHex = (bytes: number): string =>
  Buffer.from(crypto.getRandomValues(new Uint8Array(bytes))).toString('hex');
