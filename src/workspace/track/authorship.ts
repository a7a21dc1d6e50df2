/**
 * Decides who made a change.
 * It is the task's if the file's ctime falls in a stretch when one of the task's processes ran.
 */
import { basename, dirname, join, parse } from 'node:path';
import { listFolder, lstatOrNothing } from '../../os/files.js';
import { covers, type Stretch, stretchesIn, TICK_MS } from '../../os/stretches.js';
import { foldersAbove, type Place, pathOf } from '../place.js';
import type { Listing } from '../store/listing.js';
import type { NewChange } from './lines.js';
import type { Found } from './walk.js';

/** Each supervisor, and the worker for each task, writes a file of its own here. */
export const stretchesFolder = ({ store }: Pick<Place, 'store'>): string => join(store, 'ran');

function stretchesInFolder(folder: string, since: number, ending = ''): Stretch[] {
  return listFolder(folder).flatMap((name) => (name.endsWith(ending) ? stretchesIn(join(folder, name), since) : []));
}

export const ranSince = (place: Place, since: number): Stretch[] => stretchesInFolder(stretchesFolder(place), since);

export const hasRunSince = (place: Place, since: number): boolean =>
  listFolder(stretchesFolder(place)).some(
    (name) => stretchesIn(join(stretchesFolder(place), name), since, 1).length > 0,
  );

/** The supervisors note here when background jobs were all that ran. */
export const jobStretchesFolder = ({ store }: Pick<Place, 'store'>): string => join(store, 'ran-in-background');

/** `either` means that only a background job ran, so the person was as free to make the change as the job was. */
export type Author = 'task' | 'person' | 'either';

export const signatureOf = (author: Author): Pick<NewChange, 'by' | 'unsure'> =>
  author === 'either' ? { by: 'task', unsure: true } : { by: author };

/** What ran since the last look. */
export interface Authorship {
  since: number;
  ran: Stretch[];
  /** Names the author of a change with this ctime. With none, or an old one, it is the task if that ran anything. */
  at(ctimeMs: number | undefined): Author;
}

export function authorshipSince(place: Place, since: number): Authorship {
  const ran = ranSince(place, since);
  const jobs = place.isCheckout ? [] : stretchesInFolder(jobStretchesFolder(place), since);
  const calls = jobs.length > 0 ? stretchesInFolder(stretchesFolder(place), since, '.calls') : [];
  const at = (ctimeMs: number | undefined): Author => {
    if (ran.length === 0) return 'person';
    if (ctimeMs === undefined || ctimeMs < since - TICK_MS)
      return calls.length === 0 && jobs.some(([from]) => from <= since) ? 'either' : 'task';
    if (!covers(ran, ctimeMs)) return 'person';
    const onlyJobsRan = jobs.some(([from, to]) => from < ctimeMs && ctimeMs < to + 1) && !covers(calls, ctimeMs);
    return onlyJobsRan ? 'either' : 'task';
  };
  return { since, ran, at };
}

/** Gives a function that names the author of each change that was `found` since `files` was last brought up to date. */
export function authorsOf(
  place: Place,
  found: Found,
  files: Listing,
  { since, ran, at }: Authorship,
): (name: string) => Author {
  if (ran.length === 0) return () => 'person';
  const isRecent = (ctimeMs: number | undefined): ctimeMs is number => (ctimeMs ?? 0) >= since - TICK_MS;
  const ctimes = new Map<string, number | undefined>();
  const ctimeOf = (folder: string): number | undefined => {
    if (!ctimes.has(folder)) ctimes.set(folder, lstatOrNothing(pathOf(place, folder))?.ctimeMs);
    return ctimes.get(folder);
  };
  const parentsOf = (name: string): string[] => ['', ...foldersAbove(name)].reverse();
  const personsChanges = [...found].filter(([, stats]) => isRecent(stats?.ctimeMs) && !covers(ran, stats.ctimeMs));
  const deletedBasenames = new Set([...found].flatMap(([name, stats]) => (stats ? [] : basename(name))));
  const foldersSavedIn = new Set(personsChanges.map(([name]) => parentsOf(name)[0]));

  return (name) => {
    const fileCtime = found.get(name)?.ctimeMs;
    // Moving a folder leaves its files' ctimes as they were.
    // So a new name with an old ctime is dated by the folder that was moved.
    const isOld = fileCtime !== undefined && (fileCtime < since + 1 || deletedBasenames.has(basename(name)));
    const isLater = (folder: string): boolean => isRecent(ctimeOf(folder)) && (ctimeOf(folder) ?? 0) > (fileCtime ?? 0);
    const movedFolder = isOld && !files.get(name)?.version ? foldersAbove(name).findLast(isLater) : undefined;
    if (isRecent(fileCtime) && !movedFolder) return at(fileCtime);
    // A deleted file has no ctime, but deleting it changed the ctime of a folder above.
    const folder = movedFolder ?? parentsOf(name).find((each) => isRecent(ctimeOf(each)));
    const folderCtime = folder === undefined ? undefined : ctimeOf(folder);
    if (folderCtime === undefined || covers(ran, folderCtime)) return at(folderCtime);
    // The folder's ctime is the person's. But if they saved a file there, that may have overwritten a command's ctime.
    const mayHideDeletion = !movedFolder && foldersSavedIn.has(folder) && ran.some(([from]) => from < folderCtime);
    return mayHideDeletion ? at(undefined) : 'person';
  };
}

/**
 * Gives a function that names the sub-tasks which may have made one of the task's changes since the log's last look.
 * They are those that had a process running at the file's ctime. If that tells nothing, as when the file was deleted,
 * they are all that have run anything.
 */
export function subTaskAuthors(place: Place, found: Found, since: number): (name: string) => string[] | undefined {
  const owner = basename(dirname(place.store));
  const active = listFolder(stretchesFolder(place))
    .map((file) => ({ id: parse(file).name, ran: stretchesIn(join(stretchesFolder(place), file), since) }))
    .filter(({ ran }) => ran.length > 0);
  return (name) => {
    const ctimeMs = found.get(name)?.ctimeMs ?? 0;
    const atThatTime = active.filter(({ ran }) => covers(ran, ctimeMs));
    const ids = new Set((atThatTime.length > 0 ? atThatTime : active).map(({ id }) => id));
    ids.delete(owner);
    return ids.size > 0 ? [...ids] : undefined;
  };
}
