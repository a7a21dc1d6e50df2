/** Snapshots at the start, at each finished step and at the end. A task goes on without them if they cannot be had. */

import type { OpenTask } from '../activities/open-task.js';
import { messageOf } from '../protocol/errors.js';
import type { Draft } from '../protocol/journal.js';
import type { TaskResult } from '../protocol/task.js';
import { Snapshots } from './snapshots.js';

const LISTED_FILES = 1000;

const storeOf = (task: OpenTask): Snapshots => new Snapshots(task.settings, task.folder.path);

/** A file that vanishes while git reads it fails one try. */
const take = (task: OpenTask): Promise<string> =>
  storeOf(task)
    .take()
    .catch(() => storeOf(task).take());

/**
 * Called before anything that could change the workspace, so small talk costs no snapshot.
 * The top task keeps a sub-task's.
 */
export async function snapshotStart(task: OpenTask): Promise<void> {
  const { start, skipped } = task.state.snapshots;
  if (start || skipped || task.settings.ancestors.length > 0) return;
  await task.once('snapshot', async () => {
    const taken = await take(task).then(
      (tree) => ({ tree }),
      (error) => ({ skipped: messageOf(error) }),
    );
    if ('skipped' in taken) task.warn(`No snapshots, so diff and undo will not work: ${taken.skipped}.`);
    await task.record({ type: 'snapshot', of: 'start', ...taken });
  });
}

export async function snapshot(task: OpenTask, of: number | 'end'): Promise<(Draft & { type: 'snapshot' })[]> {
  try {
    return task.state.snapshots.start ? [{ type: 'snapshot', of, tree: await take(task) }] : [];
  } catch (error) {
    task.warn(`No snapshot of ${of === 'end' ? 'the end' : `step ${of}`}: ${messageOf(error)}.`);
    return [{ type: 'snapshot', of }];
  }
}

/** Null if that is not known. */
export async function changedFiles(task: OpenTask, end: string | undefined): Promise<TaskResult['changedFiles']> {
  const { start, skipped } = task.state.snapshots;
  if (!start) return skipped || task.settings.ancestors.length > 0 ? null : [];
  const changes = end
    ? await storeOf(task)
        .changes(start, end)
        .catch(() => undefined)
    : undefined;
  return changes?.slice(0, LISTED_FILES).map(({ path }) => path) ?? null;
}
