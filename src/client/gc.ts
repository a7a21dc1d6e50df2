/** Removing what has been over for a while. */
import fs from 'node:fs';
import { join } from 'node:path';
import type { TaskStatus } from '../journal/status.js';
import { unlessMissing } from '../os/files.js';
import type { Link } from './link.js';
import { removeAll } from './remove.js';

const DAY_S = 24 * 3600;

export interface GcOptions {
  /** The default is 30 days. */
  olderThanS?: number;
  /** Only say what would go. */
  dryRun?: boolean;
}

/** Half-made and half-removed folders, which a killed process left. */
function removeLitter(folder: string): void {
  for (const name of unlessMissing(() => fs.readdirSync(folder)) ?? []) {
    const path = join(folder, name);
    const age = Date.now() - (fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity);
    if (/^\.(new|old)-/.test(name) && age > DAY_S * 1000) fs.rmSync(path, { recursive: true, force: true });
  }
}

export async function gc(
  link: Link,
  tasks: TaskStatus[],
  { olderThanS = 30 * DAY_S, dryRun }: GcOptions,
): Promise<string[]> {
  const { store, home } = link;
  const isOver = ({ id, stoppedBy, updatedAt }: TaskStatus): boolean =>
    stoppedBy !== null &&
    stoppedBy !== 'needs_input' &&
    Date.now() - Date.parse(updatedAt) >= olderThanS * 1000 &&
    !store.folder(id).isOpen();
  const removed: string[] = [];
  for (const task of tasks) {
    // Asked at the last moment, since a message opens a task again.
    if (!isOver(task)) continue;
    if (!dryRun) await removeAll(link, store.folder(task.id));
    removed.push(task.id);
  }
  if (!dryRun) for (const folder of [home.tasks, home.clones, join(home.path, 'snapshots')]) removeLitter(folder);
  return removed;
}
