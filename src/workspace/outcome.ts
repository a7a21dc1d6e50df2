/** Works out what a task's result says of its files: which it changed, and what work of the person's it lost. */
import { sharesFiles } from '../config/sub-task-place.js';
import type { StoredTask } from '../journal/task.js';
import type { TaskResult } from '../protocol/task.js';
import { ofSubTasks, ofTask } from './changes/edits.js';
import { lostWorkIn } from './changes/lost-work.js';
import { textOf } from './place.js';
import type { Tracker } from './track/tracker.js';

const LISTED_FILES = 1000;

export type Listed = Pick<TaskResult, 'changedFiles' | 'changedCount'>;
export type Outcome = Listed & Pick<TaskResult, 'lostWork'>;

const firstPaths = (files: { name: string }[]): string[] =>
  files.slice(0, LISTED_FILES).map(({ name }) => textOf(name));

export const listed = ({ failure }: Partial<Pick<Tracker['log'], 'failure'>>, files: { name: string }[]): Listed =>
  failure
    ? { changedFiles: null }
    : { changedFiles: firstPaths(files), changedCount: files.length > LISTED_FILES ? files.length : undefined };

/** It also logs the losses, for `undo --recover`, and deletes the copies that nothing needs any more. */
export async function taskOutcome(id: string, tracker: Tracker): Promise<Outcome> {
  const { log, objects } = tracker;
  const changed = await ofTask(log, objects);
  const { losses, names } = await lostWorkIn(tracker);
  if (losses.length > 0 || log.losses.length > 0) log.add([{ type: 'lost', losses }]);
  if (names.length > 0) await tracker.sync();
  tracker.prune(0);
  const command = `dogged undo ${id} --recover --yes`;
  return {
    ...listed(log, changed),
    lostWork: names.length > 0 ? { files: names.slice(0, LISTED_FILES).sort(), command } : undefined,
  };
}

/** Lists the files that a sub-task changed, including those that its own sub-tasks changed. */
export async function subTaskOutcome({ settings, state }: StoredTask, { log, objects }: Tracker): Promise<Listed> {
  if (!sharesFiles(settings)) return listed(log, await ofTask(log, objects));
  const isOurs = (id: string): boolean => `${id}.`.startsWith(`${settings.id}.`) || state.subTasks.includes(id);
  return listed(log, ofSubTasks(log, isOurs));
}
