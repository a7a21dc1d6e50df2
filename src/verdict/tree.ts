/** A tree is a state of the workspace's files, named by a hash. Each result of a proof is recorded against one. */
import { createHash } from 'node:crypto';
import { IS_CACHE } from '../ecosystems/index.js';
import type { StoredTask } from '../journal/task.js';
import { lstatOrNothing } from '../os/files.js';
import { covers } from '../os/stretches.js';
import { ofAnyone } from '../workspace/changes/edits.js';
import { isFolder, pathOf } from '../workspace/place.js';
import type { Tracker } from '../workspace/track/tracker.js';
import { checkTimes } from './check-times.js';

const TREE_CHARACTERS = 16;

/** Gives a function that says whether one of the person's checks was the last to write a file. */
function writtenByChecks(task: StoredTask, { place }: Tracker): (name: string) => boolean {
  const checkRuns = checkTimes(task);
  return (name) => covers(checkRuns, lstatOrNothing(pathOf(place, name))?.ctimeMs ?? 0);
}

/**
 * Names the files as of the tracker's last look, by how they differ from the start.
 * A log or a cache that a check made is left out, or else no two runs would ever be on the same tree.
 */
export function treeOf(task: StoredTask, tracker: Tracker): string {
  const isByCheck = writtenByChecks(task, tracker);
  const hash = createHash('sha256');
  for (const { name, from, to } of ofAnyone(tracker.log))
    if (from || !(IS_CACHE.test(name) || isByCheck(name))) hash.update(`${name}\0${to}\0`);
  return hash.digest('hex').slice(0, TREE_CHARACTERS);
}

/** Lists the files that have changed after a time, other than by a check, and says whose each change is. */
export function changedSince(task: StoredTask, tracker: Tracker, since: number): { name: string; isTasks: boolean }[] {
  const isByCheck = writtenByChecks(task, tracker);
  const checkRuns = checkTimes(task).filter(([, to]) => to > since);
  return [...tracker.log.edits].flatMap(([name, chain]) => {
    const last = chain.at(-1);
    if (!last || isFolder(name) || IS_CACHE.test(name)) return [];
    const ctimeMs = lstatOrNothing(pathOf(tracker.place, name))?.ctimeMs;
    // A file that is gone has no time of its own, so a check that has run since is taken to have removed it.
    const isLater = ctimeMs ? ctimeMs > since + 1 && !isByCheck(name) : last.at > since && checkRuns.length === 0;
    return isLater ? { name, isTasks: last.by === 'task' } : [];
  });
}
