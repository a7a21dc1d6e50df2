/** A git worktree and a branch of a task's own, so that several tasks can work on one repository. */
import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { execa } from 'execa';
import type { Env } from '../config/paths.js';
import type { TaskSettings } from '../config/task-settings.js';
import { UsageError } from '../protocol/errors.js';
import { oneLine } from '../text/strings.js';

type Worktree = NonNullable<TaskSettings['worktree']>;

async function git(repository: string, env: Env, ...args: string[]): Promise<{ said: string; failure?: string }> {
  const options = { env, extendEnv: false, reject: false, stdin: 'ignore' } as const;
  const { failed, stdout = '', stderr, code } = await execa('git', ['-C', repository, ...args], options);
  return {
    said: stdout,
    failure: failed ? oneLine(stderr?.split('\n').at(-1) || code || 'it failed', 300) : undefined,
  };
}

/** Checks out HEAD at `path`. The workspace is the same folder of it as the person was in. */
export async function addWorktree(
  { id, workspace, policy, env }: TaskSettings,
  path: string,
): Promise<{ worktree: Worktree; workspace: string; warnings: string[] }> {
  const repository = policy.git?.root;
  if (!repository) throw new UsageError(`--worktree needs a git repository, and ${workspace} is not in one.`);
  if ((await git(repository, env, 'rev-parse', '--verify', 'HEAD')).failure)
    throw new UsageError(`--worktree needs a commit to start from, and ${repository} has none.`);
  const branch = `dogged/${id}`;
  mkdirSync(dirname(path), { recursive: true });
  const { failure } = await git(repository, env, 'worktree', 'add', '--quiet', '-b', branch, path, 'HEAD');
  if (failure) throw new UsageError(`--worktree: ${failure}`);
  const inside = join(realpathSync(path), relative(repository, workspace));
  mkdirSync(inside, { recursive: true });
  const dirty = (await git(repository, env, '--no-optional-locks', 'status', '--porcelain')).said !== '';
  const warnings = dirty ? [`The worktree starts from HEAD, without the uncommitted changes in ${repository}.`] : [];
  return { worktree: { repository, path: realpathSync(path), branch }, workspace: inside, warnings };
}

/** Git refuses if it holds uncommitted work. Says whether it is gone. With `unused`, the branch goes too. */
export async function removeWorktree(
  { repository, path, branch }: Worktree,
  env: Env,
  unused = false,
): Promise<boolean> {
  await git(repository, env, 'worktree', 'remove', path);
  if (unused) await git(repository, env, 'branch', '-d', branch);
  return !existsSync(path);
}
