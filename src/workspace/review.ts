/** Seeing what a task changed, and taking it back. */
import type { TaskFolder } from '../journal/folder.js';
import { readTail } from '../journal/read.js';
import { readRecord, replaceFile } from '../os/files.js';
import { DoggedError, UsageError } from '../protocol/errors.js';
import type { TaskState } from '../protocol/journal.js';
import { type Change, Snapshots } from './snapshots.js';

const NAMED = 30;

export interface DiffOptions {
  /** Only up to the finishing of this step. */
  step?: number;
  /** Options of `git diff`, such as `--stat`. The default is `--patch`. */
  format?: string[];
}

export interface UndoOptions {
  /** Go back to when this step was finished, rather than to the start. */
  step?: number;
  /** Go back to what the last undo found. */
  redo?: boolean;
  /** Is shown what would change, and may say no. */
  confirm?(changes: Change[]): Promise<boolean>;
}

function treeAt({ snapshots }: TaskState, step: number | undefined): string | undefined {
  if (snapshots.skipped) throw new DoggedError(`This task has no snapshots: ${snapshots.skipped}.`);
  if (!step) return snapshots.start;
  if (snapshots.steps[step]) return snapshots.steps[step];
  throw new UsageError(
    `There is no snapshot of step ${step}. The steps that have one are: ${Object.keys(snapshots.steps).join(', ') || 'none'}.`,
  );
}

function open(folder: TaskFolder): { state: TaskState; store: Snapshots } {
  const settings = folder.settings();
  const [top] = settings.ancestors;
  if (top) throw new UsageError(`A sub-task's changes are part of its parent's. Name that instead: ${top}`);
  return { state: readTail(folder.journal).state, store: new Snapshots(settings, folder.path) };
}

/** From the start of the task to its end, or to now if it has not ended. */
export async function diff(
  folder: TaskFolder,
  { step, format = ['--patch'] }: DiffOptions,
): Promise<{ files: Change[]; patch: Buffer }> {
  const { state, store } = open(folder);
  const [from, atStep] = [treeAt(state, undefined), step ? treeAt(state, step) : undefined];
  if (!from) return { files: [], patch: Buffer.alloc(0) };
  const to = atStep ?? (state.result && state.snapshots.end) ?? (await store.take());
  return { files: await store.changes(from, to), patch: await store.patch(from, to, format) };
}

/** Restores the files that the task changed, and leaves the rest alone. Gives nothing if `confirm` says no. */
export async function undo(folder: TaskFolder, { step, redo, confirm }: UndoOptions): Promise<Change[] | undefined> {
  const { state, store } = open(folder);
  const savedFile = folder.file('snapshots/before-undo.json');
  const saved = readRecord<{ tree: string; within: string[] }>(savedFile);
  if (redo && !saved) throw new UsageError('There is no undo to take back.');
  const [start, target] = [treeAt(state, undefined), redo ? saved?.tree : treeAt(state, step)];
  if (!start || !target) return [];

  const present = await store.take();
  const within =
    redo && saved
      ? saved.within
      : [start, ...Object.values(state.snapshots.steps), (state.result && state.snapshots.end) ?? present];
  const planned = await store.toRestore(present, target, within);
  const changes = planned.map(({ path, change }) => ({ path, change }));
  if (changes.length === 0) return changes;
  if (confirm && !(await confirm(changes))) return undefined;
  if (confirm && (await store.take()) !== present)
    throw new DoggedError('The workspace changed meanwhile, so nothing was undone. Try again.');

  replaceFile(savedFile, JSON.stringify({ version: 1, tree: present, within }));
  const when = redo ? 'before their last undo' : step ? `when step ${step} was finished` : 'at the start of the task';
  const named =
    changes
      .slice(0, NAMED)
      .map(({ path }) => path)
      .join(', ') + (changes.length > NAMED ? `, and ${changes.length - NAMED} more` : '');
  const text = `The person used undo: they put these files back as they were ${when}: ${named}. Look at them again before you go on.`;
  // Before the files change, so that a crash cannot leave the model believing in work that is gone.
  folder.noteUndo({ text, keepSteps: redo ? undefined : (step ?? 0) });
  await store.restore(target, planned);
  return changes;
}
