/** Finds the untracked and ignored files of which the person wants real copies in a new checkout. */
import { join, relative, resolve } from 'node:path';
import { type Env, TASKS_IN_WORKSPACE } from '../../config/paths.js';
import type { TaskSettings } from '../../config/task-settings.js';
import { readTextStart, whole } from '../../config/text-file.js';
import { isWithin } from '../../os/paths.js';
import { UsageError } from '../../protocol/errors.js';
import { gitAsPerson } from '../git.js';

/** This file in the repository's root names what to copy, with the patterns of a `.gitignore`. */
const INCLUDE_FILE = '.worktreeinclude';
const MAX_INCLUDE_BYTES = 64 * 1024;

function includePatterns(root: string): string[] {
  const path = join(root, INCLUDE_FILE);
  const file = readTextStart(path, MAX_INCLUDE_BYTES);
  const lines = file ? whole(file, path, MAX_INCLUDE_BYTES).split('\n') : [];
  return lines.map((line) => line.trim()).filter((line) => line && !line.startsWith('#'));
}

async function untracked(root: string, env: Env, patterns: string[]): Promise<string[]> {
  if (patterns.length === 0) return [];
  const args = ['ls-files', '-z', '--others', '--ignored', ...patterns.map((pattern) => `--exclude=${pattern}`)];
  const { said, failure } = await gitAsPerson(root, env, '-c', 'core.fsmonitor=false', ...args);
  if (failure) throw new UsageError(`The files to copy could not be listed: ${failure}`);
  return said.split('\0').filter(Boolean);
}

/**
 * Gives the paths, from the repository's root, that `--copy` and `.worktreeinclude` name,
 * except those hidden from the task.
 */
export async function filesToCopy({ copy = [], policy, workspace, env }: TaskSettings): Promise<string[]> {
  const root = policy.git?.root ?? workspace;
  let names = await untracked(root, env, includePatterns(root));
  for (const given of copy) {
    // A path means what it does in the person's shell. A bare name matches at any depth, as in a `.gitignore`.
    const pattern = /\/./.test(given) ? `/${relative(root, resolve(workspace, given))}` : given;
    const matching = await untracked(root, env, [pattern]);
    if (matching.length === 0) throw new UsageError(`--copy ${given} matches no ignored or untracked file in ${root}.`);
    names = names.concat(matching);
  }
  const isHidden = (name: string): boolean =>
    name.includes(`${TASKS_IN_WORKSPACE}/`) ||
    [...policy.own, ...policy.secret].some((hidden) => isWithin(hidden, join(root, name)));
  return [...new Set(names)].filter((name) => !isHidden(name));
}
