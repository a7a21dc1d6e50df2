/**
 * A ratchet with no branch works in a checkout, and its origin is the person's own folder.
 * The origin has a change log of its own, in which the task's only changes are the rounds that were merged.
 * That log is what diff, undo and commit read.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import type { TaskSettings } from '../../config/task-settings.js';
import { DoggedError } from '../../protocol/errors.js';
import { inPersonsFolder } from '../checkout/worktree.js';
import { hooksFolderOf } from '../keep/git-paths.js';
import { type Place, placeOf } from '../place.js';
import { partsOf, type Version } from '../store/version.js';
import { Tracker } from '../track/tracker.js';

export function originOf(settings: TaskSettings, taskFolder: string): Place | undefined {
  if (!settings.origin) return undefined;
  return { ...placeOf(inPersonsFolder(settings), taskFolder), store: join(taskFolder, 'origin'), isOrigin: true };
}

/** Calls `work` with the origin's log, brought up to date. The first call takes the first snapshot. */
export async function withOrigin<Value>(place: Place, work: (origin: Tracker) => Promise<Value>): Promise<Value> {
  if (!fs.existsSync(place.workspace))
    throw new DoggedError(`The workspace ${place.workspace} is gone. Put it back first.`);
  const origin = new Tracker(place);
  return origin.exclusively(async () => {
    // The record of the store that the two logs share is kept in the checkout's folder of snapshots.
    fs.mkdirSync(join(place.taskFolder, 'snapshots'), { recursive: true });
    await (origin.log.start ? origin.look() : origin.start());
    return work(origin);
  });
}

/** Gives the person's folder of git hooks, if that is one of their own choosing. It is not made if it is missing. */
export const hooksOf = (place: Place): Promise<string | undefined> =>
  hooksFolderOf({ ...place, confinement: place.confinement && { ...place.confinement, mode: 'read-only' } });

const EXECUTABLE = 0o100;

/** Whether two versions differ at most in modes that git does not keep, which a checkout does not have. */
export function areAlike(one: Version, other: Version): boolean {
  if (!one || !other) return one === other;
  const a = partsOf(one);
  const b = partsOf(other);
  return a.id === b.id && a.isLink === b.isLink && (a.mode & EXECUTABLE) === (b.mode & EXECUTABLE);
}
