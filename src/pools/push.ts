/** This module pushes a task's branch back to its repository, with the worker's own credentials. */
import fs from 'node:fs';
import { join } from 'node:path';
import type { Env } from '../config/paths.js';
import { removeTree } from '../os/files.js';
import type { Landed } from '../protocol/task.js';
import { git } from './clone.js';

const LIMIT_MS = 600_000;

/**
 * The push runs in an empty repository that only borrows the clone's objects, so that the clone's settings and hooks
 * cannot affect it. It never forces. Returns git's error if it failed.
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
