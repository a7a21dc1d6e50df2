/** Whose change is it? The task's, if it was made while one of the task's processes ran. The file's ctime tells. */
import { basename, join } from 'node:path';
import { listFolder, lstatOrNothing } from '../../os/files.js';
import { covers, type Stretch, stretchesIn, TICK_MS } from '../../os/stretches.js';
import { foldersAbove, type Place, pathOf } from '../place.js';
import type { ChangeLog } from './log.js';
import type { Found } from './walk.js';

/** Each supervisor, and the worker for each task, writes a file of its own here. */
export const stretchesFolder = ({ store }: Pick<Place, 'store'>): string => join(store, 'ran');

export function ranSince(place: Place, since: number): Stretch[] {
  return listFolder(stretchesFolder(place)).flatMap((name) => stretchesIn(join(stretchesFolder(place), name), since));
}

/** For what was `found` changed since the log's last look. */
export function owners(
  place: Place,
  found: Found,
  { files, lookedAt: since }: ChangeLog,
  ran: Stretch[],
): (name: string) => 'task' | 'person' {
  if (ran.length === 0) return () => 'person';
  const isNew = (ctimeMs: number | undefined): ctimeMs is number => (ctimeMs ?? 0) >= since - TICK_MS;
  const ctimes = new Map<string, number | undefined>();
  const ctimeOf = (folder: string): number | undefined => {
    if (!ctimes.has(folder)) ctimes.set(folder, lstatOrNothing(pathOf(place, folder))?.ctimeMs);
    return ctimes.get(folder);
  };
  const above = (name: string): string[] => ['', ...foldersAbove(name)].reverse();
  const theirs = [...found].filter(([, stats]) => isNew(stats?.ctimeMs) && !covers(ran, stats.ctimeMs));
  const gone = new Set([...found].flatMap(([name, stats]) => (stats ? [] : basename(name))));
  const savedIn = new Set(theirs.map(([name]) => above(name)[0]));

  return (name) => {
    const own = found.get(name)?.ctimeMs;
    // Moving a folder leaves its files' times as they were.
    const isOld = own !== undefined && (own < since + 1 || gone.has(basename(name)));
    const isLater = (folder: string): boolean => isNew(ctimeOf(folder)) && (ctimeOf(folder) ?? 0) > (own ?? 0);
    const moved = isOld && !files.get(name)?.version ? foldersAbove(name).findLast(isLater) : undefined;
    if (isNew(own) && !moved) return covers(ran, own) ? 'task' : 'person';
    // What is gone left its time on a folder above.
    const folder = moved ?? above(name).find((each) => isNew(ctimeOf(each)));
    const at = folder === undefined ? undefined : ctimeOf(folder);
    if (at === undefined || covers(ran, at)) return 'task';
    // A file that the person saved there may have overwritten the time of a command's removal.
    return !moved && savedIn.has(folder) && ran.some(([from]) => from < at) ? 'task' : 'person';
  };
}
