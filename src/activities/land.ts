/** This module commits on a task's own branch. A failure is only a warning, since the work is still in the files. */
import { isSubTask } from '../config/task-kind.js';
import { branchOf } from '../config/task-settings.js';
import { isDiskFull } from '../os/files.js';
import { messageOf } from '../protocol/errors.js';
import type { Landed } from '../protocol/task.js';
import { shellWord, someOf } from '../text/strings.js';
import type { OpenTask } from './open-task.js';

/** Commits the task's work, and returns the branch's tip if that has moved since the task began. */
export async function commitOwn({ task, tools }: OpenTask, message: string): Promise<Landed | undefined> {
  const { id } = task.settings;
  const branch = branchOf(task.settings);
  if (!branch || isSubTask(task.settings)) return undefined;
  try {
    const made = await tools.snapshots.commit(branch, message);
    if (made?.leftOut.length) task.warn(`Changed, but left out of the commit: ${someOf(made.leftOut, 10)}`);
    return made?.id ? { id: made.id, branch, command: `git merge ${shellWord(branch)}` } : undefined;
  } catch (error) {
    if (isDiskFull(error)) throw error;
    task.warn(`The work is not committed on ${branch}: ${messageOf(error)}\nTo try again: dogged commit ${id}`);
    return undefined;
  }
}

/**
 * Commits at the end of a task. A pool's task also pushes its branch, since the sender cannot reach the worker's clone.
 */
export async function land(open: OpenTask, message: string): Promise<Landed | undefined> {
  const { task, host } = open;
  const landed = await commitOwn(open, message);
  const { pool } = task.settings;
  if (!landed || !pool) return landed;
  const failure = await host.push(task.settings, landed);
  if (failure) task.warn(`The branch ${landed.branch} was not pushed: ${failure}`);
  const command = `git pull --no-rebase ${shellWord(pool.repo)} ${shellWord(landed.branch)}`;
  return { ...landed, command: failure ? undefined : command };
}
