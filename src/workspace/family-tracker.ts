/** Finds the tracker that a task shares with those of its family that work in the same files. */
import { join } from 'node:path';
import { filesOwnerOf, sharesFiles } from '../config/sub-task-place.js';
import type { TaskFolder } from '../journal/folder.js';
import { readTail } from '../journal/read.js';
import type { StoredTask } from '../journal/task.js';
import { placeOf } from './place.js';
import { Tracker } from './track/tracker.js';

/** A task and its sub-tasks share a tracker, for as long as any of them is in memory. */
const trackers = new Map<string, WeakRef<Tracker>>();
const unused = new FinalizationRegistry((key: string) => trackers.get(key)?.deref() ?? trackers.delete(key));

/** For a sub-task with no checkout of its own, this is the folder of the task whose workspace and change log it shares. */
export function ownersFolderOf({ settings, folder }: StoredTask): TaskFolder | undefined {
  return sharesFiles(settings) ? folder.others([filesOwnerOf(settings)])[0] : undefined;
}

export function trackerOf(task: StoredTask): Tracker {
  const { settings, folder, state } = task;
  const place = placeOf(settings, join(folder.path, '..', filesOwnerOf(settings)));
  const top = ownersFolderOf(task);
  // An id may be used again once its task has been removed.
  const key = `${place.store} ${(top ? readTail(top.journal).state : state).createdAt}`;
  // The tracker is the whole family's, so it goes by the checks of the task at the top.
  const tracker =
    trackers.get(key)?.deref() ??
    new Tracker(top ? { ...place, isChecked: placeOf(top.settings(), '').isChecked } : place);
  trackers.set(key, new WeakRef(tracker));
  unused.register(tracker, key);
  return tracker;
}
