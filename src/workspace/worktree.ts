/** A git worktree and a branch of a task's own, so that several tasks can work on one repository. */

import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { type Env, TASKS_IN_WORKSPACE } from '../config/paths.js';
import type { TaskSettings } from '../config/task-settings.js';
import { messageOf, UsageError } from '../protocol/errors.js';
import { oneLine } from '../text/strings.js';
import { bring, toBring } from './bring.js';
import { theirGit as git } from './git.js';
import { addSubmodules, submodulesHoldWork } from './submodules.js';

type Worktree = NonNullable<TaskSettings['worktree']>;

/** Checks out HEAD, or the commit `from`, at `path`. The workspace is the same folder of it as the person was in. */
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
  const brought = await toBring(settings);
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
    bring(brought, repository, worktree.path);
  } catch (error) {
    await discardWorktree(worktree, env);
    throw new UsageError(`A file could not be copied into the worktree: ${messageOf(error)}`);
  }
  return { worktree, workspace: inside, warnings };
}

/** Commits that only the worktree's HEAD leads to get branches of their own. Gives their names, or nothing on failure. */
async function keepCommits({ repository, path, branch }: Worktree, env: Env): Promise<string[] | undefined> {
  const lines = async (...args: string[]): Promise<string[]> =>
    (await git(path, env, ...args)).said.split('\n').filter(Boolean);
  const [visited, amended] = await Promise.all(
    ['HEAD', branch].map((ref) => lines('rev-list', '--walk-reflogs', '-n', '1000', ref, '--')),
  );
  const safe = ['--not', '--branches', '--tags', '--remotes', ...(amended ?? [])];
  const loose = await lines('rev-list', 'HEAD', ...(visited ?? []), ...safe, '--');
  const tips = loose.length > 0 ? await lines('merge-base', '--independent', ...loose.slice(0, 1000)) : [];
  const names = tips.map((tip) => `${branch}-${tip.slice(0, 8)}`);
  for (const [index, name] of names.entries())
    if ((await git(repository, env, 'branch', name, tips[index] ?? '')).failure) return undefined;
  return names;
}

/** Removes a worktree unless it holds files that git has no copy of. Gives a sentence on what is kept. */
export async function removeWorktree(worktree: Worktree, env: Env): Promise<string> {
  const { repository, path, branch } = worktree;
  const status = await git(path, env, 'status', '--porcelain', '-z', '-unormal', '--ignored=matching');
  const only = status.said.split('\0').filter((line) => line && !line.includes(`${TASKS_IN_WORKSPACE}/`));
  const branches = status.failure ? [] : await keepCommits(worktree, env);
  // Git refuses any worktree that has submodules, whatever they hold.
  const force = existsSync(join(path, '.gitmodules')) ? ['--force'] : [];
  const isHeld = force.length > 0 && (await submodulesHoldWork(repository, path, env));
  if (only.length === 0 && branches && !isHeld && (!status.failure || !existsSync(path)))
    await git(repository, env, 'worktree', 'remove', ...force, path);
  const ignored = only.every((line) => line.startsWith('!!')) && only.map((line) => line.slice(3)).join(', ');
  const work =
    isHeld && only.length === 0
      ? 'worktree, for work that only its submodules hold:'
      : ignored
        ? `worktree, for its ignored files (${oneLine(ignored, 100)}):`
        : 'uncommitted work in';
  const also = [
    ...(branches ?? []).map((name) => `the branch ${name}, for commits that no branch had`),
    ...(existsSync(path) ? [`the ${work} ${path}`] : []),
  ];
  return `The branch ${branch} is kept${also.map((each) => `, and so is ${each}`).join('')}.`;
}

/** For one that no task has used. */
export async function discardWorktree({ repository, path, branch }: Worktree, env: Env): Promise<void> {
  await git(repository, env, 'worktree', 'remove', '--force', path);
  await git(repository, env, 'branch', '-d', branch);
}
