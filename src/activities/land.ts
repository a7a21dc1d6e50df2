/** This module commits on a task's own branch. A failure is only a warning, since the work is still in the files. */
import { isSubTask } from '../config/task-kind.js';
import { branchOf } from '../config/task-settings.js';
import { isDiskFull } from '../os/files.js';
import { messageOf } from '../protocol/errors.js';
import type { Landed } from '../protocol/task.js';
import { shellWord, someOf } from '../text/strings.js';
import { commitWhole } from '../workspace/checkout/commit.js';
import { fitToPush } from '../workspace/commit/message.js';
import type { OpenTask } from './open-task.js';

/**
 * Commits the task's work, and returns the branch's tip if that has moved since the task began.
 * With `tree`, the commit is of that, whatever the files hold by now.
 */
export async function commitOwn(
  { task, tools }: OpenTask,
  message: string,
  tree?: string,
): Promise<Landed | undefined> {
  const { settings, state } = task;
  const wanted = branchOf(settings);
  if (!wanted || isSubTask(settings)) return undefined;
  try {
    const secrets = await tools.snapshots.secrets.all();
    // A task that has had no snapshot has run nothing that could change a file.
    const made = await tools.snapshots.inspect(async (tracker) =>
      tracker.log.start || tracker.log.failure
        ? commitWhole(tracker, {
            settings,
            state,
            branch: wanted,
            message: fitToPush(message, settings, secrets.mask),
            tree,
            secrets,
          })
        : undefined,
    );
    const { leftOut = [], withSecrets = [] } = made ?? {};
    const others = leftOut.filter((name) => !withSecrets.includes(name));
    if (others.length > 0) task.warn(`Changed, but left out of the commit: ${someOf(others, 10)}`);
    if (withSecrets.length > 0)
      task.warn(`Holding a secret, and so left out of the commit: ${someOf(withSecrets, 10)}`);
    const branch = made?.branch ?? wanted;
    if (branch !== wanted)
      task.warn(`You have moved or checked out the branch ${wanted}, so the new work is on ${branch}.`);
    // An item's work is merged by its backlog, and only once the merged tree has passed.
    const command = settings.itemOf ? undefined : `git merge ${shellWord(branch)}`;
    return made?.id ? { id: made.id, branch, command } : undefined;
  } catch (error) {
    if (isDiskFull(error)) throw error;
    task.warn(
      `The work is not committed on ${wanted}: ${messageOf(error)}\nTo try again: dogged commit ${settings.id}`,
    );
    return undefined;
  }
}

/**
 * Commits at the end of a task. A pool's task also pushes its branch, since the sender cannot reach the worker's clone.
 */
export async function land(open: OpenTask, message: string, tree?: string): Promise<Landed | undefined> {
  return pushed(open, await commitOwn(open, message, tree));
}

/** An item's branch stays on its worker, and so does a backlog's without `--push`. No command of the sender's can merge those. */
export async function pushed({ task, host }: OpenTask, landed: Landed | undefined): Promise<Landed | undefined> {
  const { pool, itemOf } = task.settings;
  if (!landed || !pool) return landed;
  if (itemOf || !pool.push) return { ...landed, command: undefined };
  const failure = await host.push(task.settings, landed);
  if (failure) task.warn(`The branch ${landed.branch} was not pushed: ${failure}`);
  const command = `git pull --no-rebase ${shellWord(pool.repo)} ${shellWord(landed.branch)}`;
  return { ...landed, command: failure ? undefined : command };
}
