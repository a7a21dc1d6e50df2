/** Gives a task a git worktree and a branch of its own, so that several tasks can work on one repository. */

import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { type Env, TASKS_IN_WORKSPACE } from '../config/paths.js';
import type { TaskSettings } from '../config/task-settings.js';
import { messageOf, UsageError } from '../protocol/errors.js';
import { oneLine } from '../text/strings.js';
import { copyFiles, filesToCopy } from './bring.js';
import { gitAsPerson as git } from './git.js';
import { addSubmodules, submodulesHoldWork } from './submodules.js';

type Worktree = NonNullable<TaskSettings['worktree']>;

/**
 * Checks out HEAD, or the commit `from`, at `path`.
 * If the person was in a subfolder, the workspace is that subfolder of it.
 */
export async function addWorktree(
  settings: TaskSettings,
  path: string,
  from?: string,
): Promise<{ worktree: Worktree; workspace: string; warnings: string[] }> {
  const { id, workspace, policy, env } = settings;
  const repository = policy.git?.root;
  if (!repository) throw new UsageError(`--worktree needs a git repository, and ${workspace} is not in one.`);
  if ((await git(repository, env, 'rev-parse', '--verify', 'HEAD')).failure)
    throw new UsageError(`--worktree needs a commit to start from, and ${repository} has none.`);
  const branch = `dogged/${id}`;
  const copied = await filesToCopy(settings);
  mkdirSync(dirname(path), { recursive: true });
  const { failure } = await git(repository, env, 'worktree', 'add', '--quiet', '-b', branch, path, from ?? 'HEAD');
  if (failure) throw new UsageError(`--worktree: ${failure}`);
  const inside = join(realpathSync(path), relative(repository, workspace));
  mkdirSync(inside, { recursive: true });
  const dirty = !from && (await git(repository, env, '--no-optional-locks', 'status', '--porcelain')).said !== '';
  const warnings = dirty ? [`The worktree starts from HEAD, without the uncommitted changes in ${repository}.`] : [];
  warnings.push(...(await addSubmodules(repository, realpathSync(path), env)));
  const worktree = { repository, path: realpathSync(path), branch };
  try {
    copyFiles(copied, repository, worktree.path);
  } catch (error) {
    await discardWorktree(worktree, env);
    throw new UsageError(`A file could not be copied into the worktree: ${messageOf(error)}`);
  }
  return { worktree, workspace: inside, warnings };
}

/**
 * Makes branches for the commits that only the worktree's HEAD or its reflog reaches, since removing the worktree would
 * lose them. Gives the branches' names, or undefined on failure.
 */
async function rescueCommits({ repository, path, branch }: Worktree, env: Env): Promise<string[] | undefined> {
  const lines = async (...args: string[]): Promise<string[]> =>
    (await git(path, env, ...args)).said.split('\n').filter(Boolean);
  const [visited, amended] = await Promise.all(
    ['HEAD', branch].map((ref) => lines('rev-list', '--walk-reflogs', '-n', '1000', ref, '--')),
  );
  const safe = ['--not', '--branches', '--tags', '--remotes', ...(amended ?? [])];
  const unreachable = await lines('rev-list', 'HEAD', ...(visited ?? []), ...safe, '--');
  const tips = unreachable.length > 0 ? await lines('merge-base', '--independent', ...unreachable.slice(0, 1000)) : [];
  const names = tips.map((tip) => `${branch}-${tip.slice(0, 8)}`);
  for (const [index, name] of names.entries())
    if ((await git(repository, env, 'branch', name, tips[index] ?? '')).failure) return undefined;
  return names;
}

/** Removes a worktree unless it holds files that git has no copy of. Gives a sentence on what is kept. */
export async function removeWorktree(worktree: Worktree, env: Env): Promise<string> {
  const { repository, path, branch } = worktree;
  const status = await git(path, env, 'status', '--porcelain', '-z', '-unormal', '--ignored=matching');
  const unsaved = status.said.split('\0').filter((line) => line && !line.includes(`${TASKS_IN_WORKSPACE}/`));
  const branches = status.failure ? [] : await rescueCommits(worktree, env);
  // Without `--force`, git refuses to remove any worktree that has submodules, even clean ones.
  const force = existsSync(join(path, '.gitmodules')) ? ['--force'] : [];
  const hasSubmoduleWork = force.length > 0 && (await submodulesHoldWork(repository, path, env));
  const isSafeToRemove =
    unsaved.length === 0 && branches && !hasSubmoduleWork && (!status.failure || !existsSync(path));
  if (isSafeToRemove) await git(repository, env, 'worktree', 'remove', ...force, path);
  const ignored = unsaved.every((line) => line.startsWith('!!')) && unsaved.map((line) => line.slice(3)).join(', ');
  let work = 'uncommitted work in';
  if (hasSubmoduleWork && unsaved.length === 0) work = 'worktree, for work that only its submodules hold:';
  else if (ignored) work = `worktree, for its ignored files (${oneLine(ignored, 100)}):`;
  const also = [
    ...(branches ?? []).map((name) => `the branch ${name}, for commits that no branch had`),
    ...(existsSync(path) ? [`the ${work} ${path}`] : []),
  ];
  return `The branch ${branch} is kept${also.map((each) => `, and so is ${each}`).join('')}.`;
}

/** Removes a worktree and its branch without looking for work in it. Use it only for one that no task has used. */
export async function discardWorktree({ repository, path, branch }: Worktree, env: Env): Promise<void> {
  await git(repository, env, 'worktree', 'remove', '--force', path);
  await git(repository, env, 'branch', '-d', branch);
}
