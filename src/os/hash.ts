import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { lstat, readlink, stat } from 'node:fs/promises';

/** Hashes a file's content, and its target too if it is a link. Gives undefined if it is not a readable file. */
export async function hashFile(path: string): Promise<string | undefined> {
  try {
    if (!(await stat(path)).isFile()) return undefined;
    const hash = createHash('sha256');
    if ((await lstat(path)).isSymbolicLink()) hash.update(`${await readlink(path)}\0`);
    for await (const chunk of createReadStream(path)) hash.update(chunk as Buffer);
    return hash.digest('hex');
  } catch {
    return undefined;
  }
}

export function fingerprint(...parts: unknown[]): number {
  return createHash('sha1').update(JSON.stringify(parts)).digest().readUInt32BE();
}
