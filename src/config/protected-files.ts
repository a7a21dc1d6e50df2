/** This module finds the files that `--protect` names, and the hash that each must keep. */
import { join } from 'node:path';
import { hashFile } from '../os/hash.js';
import { UsageError } from '../protocol/errors.js';
import { filesMatching } from './protected.js';

const MAX_PROTECTED_FILES = 20_000;

/** `source` is what an error says that the patterns came from. */
export async function protectedFiles(
  workspace: string,
  globs: string[],
  source = '--protect',
): Promise<Record<string, string>> {
  const hashes: Record<string, string> = {};
  for (const pattern of globs) {
    const paths = await filesMatching(workspace, pattern);
    if (paths.length === 0) throw new UsageError(`${source} ${pattern} matches no file in ${workspace}.`);
    if (paths.length > MAX_PROTECTED_FILES) {
      throw new UsageError(
        `${source} ${pattern} matches ${paths.length} files, and the limit is ${MAX_PROTECTED_FILES}.`,
      );
    }
    for (const path of paths) {
      const hash = await hashFile(join(workspace, path));
      if (!hash) throw new UsageError(`${source} ${pattern}: cannot read ${path}.`);
      hashes[path] = hash;
    }
  }
  return hashes;
}
