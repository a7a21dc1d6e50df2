/** This module opens a task's change log from outside the worker. */
import { sharesFiles } from '../../config/sub-task-place.js';
import { isSubTask, ownerOf } from '../../config/task-kind.js';
import type { TaskFolder } from '../../journal/folder.js';
import { readTail } from '../../journal/read.js';
import { DoggedError, UsageError } from '../../protocol/errors.js';
import type { TaskState } from '../../protocol/state.js';
import { originOf } from '../origin/place.js';
import { type Place, placeOf } from '../place.js';
import { headOf } from '../repository.js';
import type { ChangeLog } from '../track/log.js';
import { importTrees } from '../track/migrate.js';
import { Tracker } from '../track/tracker.js';

/** Opens the log of the folder in which the person finds the work, or else that of the `place` that is asked for. */
export async function openLog(
  folder: TaskFolder,
  onlyReads: boolean,
  place: typeof placeOf = (settings, path) => originOf(settings, path) ?? placeOf(settings, path),
): Promise<{ tracker: Tracker; state: TaskState }> {
  const settings = folder.settings();
  if (isSubTask(settings))
    throw new UsageError(`A sub-task's changes are part of its parent's. Name that instead: ${ownerOf(settings)}`);
  return openLogAt(folder, place(settings, folder.path), onlyReads);
}

/** A sub-task whose work has not landed has a log of its own, which is only to be read. */
export function openLogForDiff(folder: TaskFolder): Promise<{ tracker: Tracker; state: TaskState }> {
  const settings = folder.settings();
  const isUnlanded = isSubTask(settings) && !sharesFiles(settings);
  return isUnlanded ? openLogAt(folder, placeOf(settings, folder.path), true) : openLog(folder, true);
}

async function openLogAt(
  folder: TaskFolder,
  place: Place,
  onlyReads: boolean,
): Promise<{ tracker: Tracker; state: TaskState }> {
  const { state } = readTail(folder.journal);
  const tracker = new Tracker(place, { onlyReads });
  await tracker.exclusively(() => importTrees(tracker, state));
  const { start, edits, failure = state.snapshots.skipped } = tracker.log;
  if (!start && failure && edits.size === 0) throw new DoggedError(`This task has no snapshots: ${failure}.`);
  return { tracker, state };
}

/** Returns the line of the log at which a step was finished. */
export function markOf({ marks }: ChangeLog, step: number): number {
  const seq = marks.get(step);
  if (seq) return seq;
  const steps = [...marks.keys()].filter((of) => typeof of === 'number');
  throw new UsageError(
    `There is no snapshot of step ${step}. The steps that have one are: ${steps.join(', ') || 'none'}.`,
  );
}

export async function headNotes({ place, log: { start } }: Tracker): Promise<string[]> {
  const now = start?.head && (await headOf(place).catch(() => undefined));
  if (!start?.head || !now || now === start.head) return [];
  const from = start.head.slice(0, 7);
  const to = now.slice(0, 7);
  return [`HEAD has moved from ${from} to ${to} since the task began. Diff and undo cover files, not commits.`];
}
