/** Sending a task's branch back to its repository, with the worker's own credentials. */
import fs from 'node:fs';
import { join } from 'node:path';
import type { Env } from '../config/paths.js';
import { removeTree } from '../os/files.js';
import type { Landed } from '../protocol/task.js';
import { git } from './clone.js';

const LIMIT_MS = 600_000;

/**
 * From an empty repository that only borrows the clone's objects, so that no setting or hook of the clone has a say.
 * It never forces. Gives what git said if it failed.
 */
export async function push(clone: string, repo: string, { id, branch }: Landed, env: Env): Promise<string | undefined> {
  const store = fs.mkdtempSync(join(clone, '../.new-'));
  const signal = AbortSignal.timeout(LIMIT_MS);
  const borrowing = { ...env, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(clone, '.git/objects')) };
  const format = id.length > 40 ? ['--object-format=sha256'] : [];
  try {
    return (
      (await git(['init', '--quiet', '--bare', ...format, store], env, signal)) ??
      (await git(
        ['-C', store, 'push', '--quiet', '--no-verify', '--', repo, `${id}:refs/heads/${branch}`],
        borrowing,
        signal,
      ))
    );
  } catch (error) {
    if (signal.aborted) return 'the repository did not answer in ten minutes.';
    throw error;
  } finally {
    removeTree(store);
  }
}
