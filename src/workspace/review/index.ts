/** Seeing what a task changed, and taking it back. */
import type { TaskFolder } from '../../journal/folder.js';
import type { Change } from './changes.js';
import { type Copy, copiesIn } from './copies.js';
import { type Diff, type DiffOptions, diffOf } from './diff.js';
import { openLog } from './open.js';
import { type UndoOptions, undoIn } from './undo.js';

export type { Change, Copy, Diff, DiffOptions, UndoOptions };

export async function diff(folder: TaskFolder, options: DiffOptions): Promise<Diff> {
  const { tracker, state } = await openLog(folder, true);
  return diffOf(tracker, state.result !== undefined, options);
}

export async function undo(folder: TaskFolder, options: UndoOptions): Promise<Change[] | undefined> {
  const { tracker } = await openLog(folder, false);
  return undoIn(tracker, options, (note) => folder.noteUndo(note));
}

export async function copies(folder: TaskFolder): Promise<Copy[]> {
  const { tracker } = await openLog(folder, true);
  return copiesIn(tracker.log).flatMap(({ versions, ...copy }) => (copy.paths.length > 0 ? [copy] : []));
}
