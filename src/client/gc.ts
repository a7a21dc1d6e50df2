/** This module removes tasks that ended long ago, and the files that nothing uses any more. */
import fs from 'node:fs';
import { join } from 'node:path';
import { cacheFolder, type Env, worktreeFolder } from '../config/paths.js';
import type { TaskStatus } from '../journal/status.js';
import { listFolder, removeTree, unlessMissing } from '../os/files.js';
import { realOrFuture } from '../os/paths.js';
import { onlyCopiesHeldBy, removeAll } from '../task/remove.js';
import type { Link } from './link.js';

const DAY_S = 24 * 3600;

export interface GcOptions {
  /** The default is 30 days. */
  olderThanS?: number;
  /** With this, the tasks are listed but not removed. */
  dryRun?: boolean;
  /** With this, a task or a checkout is removed even if it holds the only copy of something. */
  force?: boolean;
}

/** Removes the half-made and half-removed folders that a killed process left behind. */
function removeLeftovers(folder: string): void {
  for (const name of unlessMissing(() => fs.readdirSync(folder)) ?? []) {
    const path = join(folder, name);
    const age = Date.now() - (fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity);
    if (/^\.(new|old)-/.test(name) && age > DAY_S * 1000) removeTree(path);
  }
}

/** Removes the sandbox's download caches for workspaces that no task uses any more, in this home or another. */
async function removeCaches(env: Env, workspaces: string[]): Promise<void> {
  const folder = realOrFuture(join(cacheFolder(env), 'sandbox'));
  if (listFolder(folder).length === 0) return;
  const [{ sandboxCache }, { usersOf }] = await Promise.all([
    import('../config/policy.js'),
    import('../exec/sandbox/linked-home.js'),
  ]);
  const used = new Set([...new Set(workspaces)].map((workspace) => sandboxCache(env, workspace)));
  for (const name of listFolder(folder)) {
    const cache = join(folder, name.replace(/-.*/, ''));
    const users = listFolder(usersOf(cache)).map((user) => fs.readFileSync(join(usersOf(cache), user), 'utf8'));
    if (!used.has(cache) && !users.some((user) => fs.existsSync(user))) removeTree(join(folder, name));
  }
}

export async function gc(
  link: Link,
  tasks: TaskStatus[],
  { olderThanS = 30 * DAY_S, dryRun, force }: GcOptions,
): Promise<string[]> {
  const { store, home } = link;
  const isExpired = ({ id, stoppedBy, updatedAt, attempts, subTasks }: TaskStatus): boolean =>
    stoppedBy !== null &&
    stoppedBy !== 'needs_input' &&
    Date.now() - Date.parse(updatedAt) >= olderThanS * 1000 &&
    !store.folder(id).isOpen() &&
    (!attempts || subTasks.every(isExpired));
  const removed: string[] = [];
  for (const task of tasks) {
    // This is checked just before each removal, since a message may have opened the task again.
    if (!isExpired(task)) continue;
    const onlyCopies = force || !task.result?.lostWork ? undefined : await onlyCopiesHeldBy(store.folder(task.id));
    if (onlyCopies) {
      link.progress(`${onlyCopies} It is kept, unless you give --force.`);
      continue;
    }
    if (!dryRun) await removeAll(link, store.folder(task.id), force);
    removed.push(task.id);
  }
  if (dryRun) return removed;
  for (const folder of [home.tasks, home.clones, join(home.path, 'snapshots'), worktreeFolder(link.env, home)])
    removeLeftovers(folder);
  await removeCaches(
    link.env,
    tasks.flatMap(({ id, workspace }) => (removed.includes(id) ? [] : workspace)),
  );
  return removed;
}
