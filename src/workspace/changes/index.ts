/** These functions show what a task changed, commit it, or undo it. */
import { existsSync } from 'node:fs';
import type { Env } from '../../config/paths.js';
import { branchOf } from '../../config/task-settings.js';
import type { TaskFolder } from '../../journal/folder.js';
import { DoggedError, UsageError } from '../../protocol/errors.js';
import { commitByHand } from '../checkout/commit.js';
import { type CommitOptions, type Committed, commitIn } from '../commit/commit.js';
import { commitMessage } from '../commit/message.js';
import { secretsOf } from '../secrets/watch.js';
import { type Copy, copiesIn } from './copies.js';
import { type Diff, type DiffOptions, diffOf } from './diff.js';
import type { Change } from './edits.js';
import { diffOfBranch } from './of-branch.js';
import { openLog, openLogForDiff } from './open.js';
import { type UndoOptions, undoIn } from './undo.js';

export { onlyCopiesIn } from './only-copies.js';
export type { Change, CommitOptions, Committed, Copy, Diff, DiffOptions, UndoOptions };

export async function diff(folder: TaskFolder, options: DiffOptions): Promise<Diff> {
  if (folder.kind().is === 'backlog') return diffOfBranch(folder, options);
  const { tracker, state } = await openLogForDiff(folder);
  const secrets = options.marksPrivate ? await secretsOf(folder, tracker) : undefined;
  const made = await diffOf(tracker, state.result !== undefined, { ...options, secrets });
  // On a task's own branch, HEAD is meant to move.
  return branchOf(folder.settings()) ? { files: made.files, patch: made.patch } : made;
}

export async function undo(folder: TaskFolder, options: UndoOptions): Promise<Change[] | undefined> {
  const { itemOf, workspace } = folder.settings();
  if (itemOf && !existsSync(workspace))
    throw new UsageError(`${folder.id} has landed. To take it back, revert its commit on dogged/${itemOf}.`);
  const { tracker } = await openLog(folder, false);
  return undoIn(tracker, options, (note) => folder.noteUndo(note));
}

export async function commit(folder: TaskFolder, options: CommitOptions, env?: Env): Promise<Committed> {
  const { tracker, state } = await openLog(folder, true);
  const settings = folder.settings();
  const { branch = branchOf(settings), message = commitMessage(settings, state.result) } = options;
  if (!existsSync(settings.workspace))
    throw new DoggedError(`The workspace ${settings.workspace} is gone. Put it back first.`);
  if (!message.trim()) throw new UsageError('The message is empty.');
  const secrets = await secretsOf(folder, tracker, env);
  return tracker.exclusively(async () => {
    await tracker.look();
    const text = secrets.mask.text(message).replace(/\n?$/, '\n');
    return branch && branchOf(settings)
      ? commitByHand(tracker, { settings, state, branch, message: text, secrets })
      : commitIn(tracker, { branch, message: text, isOwn: false, secrets });
  });
}

export async function copies(folder: TaskFolder): Promise<Copy[]> {
  const { tracker } = await openLog(folder, true);
  return copiesIn(tracker.log).flatMap(({ versions, ...copy }) => (copy.paths.length > 0 ? [copy] : []));
}
