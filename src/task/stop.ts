/**
 * This module pauses and cancels tasks. Neither order takes the family's lock, so nothing can delay them.
 * They do not need it, since a child also looks at the `pause` and `stop` files of the tasks above it.
 */
import { isAttended } from '../exec/attended.js';
import { Commands } from '../exec/commands.js';
import type { TaskFolder } from '../journal/folder.js';
import { hasEnded, isWatchingGitHub, openBelow } from './family.js';
import type { OrderOf } from './order.js';
import type { Delivery } from './post.js';

const LONGEST_REASON = 1000;

/**
 * Alerts the worker to the task and its open children. A child that has yet to start is left to its parent's workflow.
 */
function ringAll(folder: TaskFolder, below: TaskFolder[]): void {
  if (!hasEnded(folder) || folder.stop()) folder.ring();
  for (const child of below) if (child.isOpen()) child.ring();
}

export async function pause(folder: TaskFolder, _order: OrderOf<'pause'>, { door }: Delivery): Promise<boolean> {
  const below = openBelow(folder);
  // A person may have followed up an attempt or a sub-task of a task that has ended.
  const paused = hasEnded(folder) && !isWatchingGitHub(folder) ? below : [folder];
  if (paused.length === 0) return false;
  for (const task of paused) task.setPaused(true);
  ringAll(folder, below);
  await door.engine.revive();
  return true;
}

export async function cancel(folder: TaskFolder, order: OrderOf<'cancel'>, { door, post }: Delivery): Promise<boolean> {
  const reason = order.reason?.slice(0, LONGEST_REASON);
  const isOpen = !hasEnded(folder);
  const isWatching = isWatchingGitHub(folder);
  if (isWatching) post(folder, { type: 'github', event: 'left' });
  if (isOpen) folder.requestCancel(reason, order.keepJobs === true && isAttended(folder.path));
  else if (!order.keepJobs) await stopJobs(folder);
  // Each child gets its own `stop` file, because its supervisor watches only that one.
  // So its commands stop even with no worker up.
  const below = openBelow(folder);
  for (const child of below) child.requestCancel(reason);
  if (!isOpen && !isWatching && below.length === 0) return false;
  ringAll(folder, below);
  await door.engine.up();
  return true;
}

/** Stops one background job, or all of them. Returns the names of those that were running. */
export async function stopJobs(folder: TaskFolder, name?: string): Promise<string[]> {
  const commands = new Commands(folder.path);
  const jobs = commands.jobs().flatMap(({ key }) => (name === undefined || key === name ? key : []));
  // A process that a command left running has no name, so it is stopped only when all jobs are.
  await (name === undefined && hasEnded(folder) ? commands.stopKept() : commands.stop(jobs));
  return jobs;
}
