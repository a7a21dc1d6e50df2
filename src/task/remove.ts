/** This module deletes a task, with its attempts and sub-tasks. */
import { join } from 'node:path';
import type { TaskSettings } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { removeTree } from '../os/files.js';
import { until } from '../os/process.js';
import { UsageError } from '../protocol/errors.js';
import { hasReported } from './budget.js';
import type { Door } from './door.js';
import { allAttemptsOf, hasEnded, openBelow, stateOf } from './family.js';
import type { OrderOf } from './order.js';
import type { Delivery } from './post.js';
import { cancel, stopJobs } from './stop.js';

const TIMEOUT_MS = 15_000;

export async function remove(folder: TaskFolder, { force }: OrderOf<'remove'>, via: Delivery): Promise<undefined> {
  const { door } = via;
  const below = openBelow(folder);
  if ((!hasEnded(folder) || below.length > 0) && !force)
    throw new UsageError(`Task ${folder.id} is still open. Cancel it first, or run: dogged rm --force ${folder.id}`);
  const attempts = allAttemptsOf(folder);
  const wasOpen = await cancel(folder, { type: 'cancel', reason: 'Removed.' }, via);
  for (const attempt of attempts.filter(hasEnded)) await stopJobs(attempt);
  const isClosed = (): boolean => [folder, ...attempts, ...below].every((each) => !each.isOpen());
  if (wasOpen || door.engine.isUp()) await until(isClosed, TIMEOUT_MS);
  await waitUntilReported(folder, door);
  await removeAll(door, folder);
}

/** A working parent reads its child's ending and spending from the child's journal, so the removal waits for that. */
async function waitUntilReported(child: TaskFolder, { engine }: Door): Promise<void> {
  const parent = child.above().at(-1);
  const isReported = (): boolean => !parent?.exists() || hasReported(child.id, stateOf(child), stateOf(parent));
  if (isReported()) return;
  await engine.up();
  await until(isReported, TIMEOUT_MS, 50);
}

/** A task whose settings are damaged must still be removable. */
function settingsOf(folder: TaskFolder): Partial<TaskSettings> {
  try {
    return folder.settings();
  } catch {
    return {};
  }
}

/** Removes a task that has ended, its sub-tasks and attempts, its clone, and its worktree unless that holds uncommitted work. */
export async function removeAll(door: Door, folder: TaskFolder): Promise<void> {
  const { store, home } = door;
  const { worktree, env = {}, forkOf, workspace } = folder.kind().is === 'sub-task' ? {} : settingsOf(folder);
  if (worktree) door.progress(await (await import('../workspace/worktree.js')).removeWorktree(worktree, env));
  else if (forkOf) door.progress(`The fork's files are kept in ${workspace}.`);
  // A child's id starts like its parent's, so the other tasks' settings need not be read.
  const relatives = store.ids().filter((id) => id.startsWith(folder.id.slice(0, 70)) && id.includes('.'));
  const below = folder.others(relatives).filter((each) => each.above().some(({ id }) => id === folder.id));
  for (const each of below) if (each.kind().is === 'sub-task') store.remove(each);
  for (const each of below) if (each.kind().is === 'attempt') await removeAll(door, each);
  removeTree(join(home.clones, folder.id));
  await (await import('../workspace/store/shared.js')).leaveSharedStore(folder.path);
  store.remove(folder);
}
