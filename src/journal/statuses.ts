/**
 * Gives the whole statuses of many tasks, with a cache of those that have ended. Nothing has to keep the cache true:
 * a status is used only while every file that it was made from is as it was. The cache may be deleted at any time.
 */
import { visitsFile } from '../config/visits.js';
import { lstatOrNothing, readRecord, replaceFile } from '../os/files.js';
import type { TaskFolder } from './folder.js';
import { hasEnded, type OnDamage } from './listing.js';
import { statusOf, type TaskStatus } from './status.js';

/** Fewer tasks than this are read from their folders, which is quicker than reading a large cache. */
const LEAST_CACHED = 200;
/** File times are coarse, so a change this soon after another may leave the time as it was. */
const UNSETTLED_MS = 100;

interface Cache {
  /** Another build may work a status out differently. */
  builtAt: number;
  tasks: [id: string, { stamp: string; status: TaskStatus }][];
}

/** The folder's own time covers the files that are replaced whole, such as the settings. A task that has just changed has no stamp. */
function stampOf(folder: TaskFolder): string | undefined {
  const paths = [folder.path, folder.journal, folder.file('inbox'), visitsFile(folder.path)];
  const times = paths.map((path) => lstatOrNothing(path)?.ctimeMs ?? 0);
  return times.some((time) => Math.abs(Date.now() - time) < UNSETTLED_MS) ? undefined : times.join();
}

/** The status of a task with others below it is made from their folders too. */
const restsOnOwnFolder = (status: TaskStatus): boolean =>
  hasEnded(status) && status.subTasks.length === 0 && !status.items;

export function statusesOf(
  folders: TaskFolder[],
  { cachePath, builtAt, engineUp }: { cachePath: string; builtAt: number; engineUp: boolean },
  onDamage?: OnDamage,
): TaskStatus[] {
  const usesCache = folders.length >= LEAST_CACHED;
  const cache = usesCache ? readRecord<Cache>(cachePath) : undefined;
  const known = new Map(cache?.builtAt === builtAt ? cache.tasks : []);
  let missed = 0;
  const statuses = folders.flatMap((folder) => {
    const stamp = usesCache && stampOf(folder);
    const cached = known.get(folder.id);
    if (cached && cached.stamp === stamp) return cached.status;
    try {
      const status = statusOf(folder, engineUp);
      if (stamp && restsOnOwnFolder(status)) {
        known.set(folder.id, { stamp, status });
        missed++;
      }
      return status;
    } catch (error) {
      onDamage?.(folder.id, error);
      return [];
    }
  });
  // The file is written whole, so that waits until enough tasks have been missed to pay for it.
  if (missed >= LEAST_CACHED / 2) save(cachePath, { builtAt, tasks: [...known] });
  return statuses;
}

function save(path: string, cache: Cache): void {
  try {
    replaceFile(path, JSON.stringify(cache));
  } catch {
    // The list is whole without it, as on a full disk.
  }
}
