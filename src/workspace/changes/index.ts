/** These functions show what a task changed, commit it, or undo it. */
import { existsSync } from 'node:fs';
import type { Env } from '../../config/paths.js';
import { branchOf, type TaskSettings } from '../../config/task-settings.js';
import type { TaskFolder } from '../../journal/folder.js';
import { DoggedError, UsageError } from '../../protocol/errors.js';
import type { TaskResult } from '../../protocol/task.js';
import { commitByHand } from '../checkout/commit.js';
import { type CommitOptions, type Committed, commitIn } from '../commit/commit.js';
import { commitMessage, fitToPush } from '../commit/message.js';
import { Repository } from '../commit/repository.js';
import { asName, isExternal } from '../place.js';
import { secretsOf } from '../secrets/watch.js';
import type { Tracker } from '../track/tracker.js';
import { type Copy, copiesIn } from './copies.js';
import { type Diff, type DiffOptions, diffOf } from './diff.js';
import type { Change } from './edits.js';
import { diffOfBranch } from './of-branch.js';
import { openLog, openLogForDiff } from './open.js';
import { type UndoOptions, undoIn } from './undo.js';

export { onlyCopiesIn } from './only-copies.js';
export type { Change, CommitOptions, Committed, Copy, Diff, DiffOptions, UndoOptions };

const FILES_LOOKED_UP = 200;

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

/** The message leaves out what the model said before the task's files were last committed, by dogged or with git. */
async function messageByHand(
  { place, log }: Tracker,
  settings: TaskSettings,
  result: TaskResult | undefined,
  branch: string | undefined,
): Promise<string> {
  const latest = result?.description?.followUps.at(-1);
  // Any other branch than the task's own gets the whole change.
  const isWhole = !latest || (branchOf(settings) && branch !== branchOf(settings));
  if (isWhole) return commitMessage(settings, result, () => true);
  const names = (result?.changedFiles ?? [])
    .slice(0, FILES_LOOKED_UP)
    .map(asName)
    .filter((name) => !isExternal(name));
  const second = await new Repository(place).lastChanged(
    log.start?.head,
    branch ? `refs/heads/${branch}` : 'HEAD',
    names,
  );
  return commitMessage(settings, result, (account) => account === latest || account.at >= (second + 1) * 1000);
}

export async function commit(folder: TaskFolder, options: CommitOptions, env?: Env): Promise<Committed> {
  const { tracker, state } = await openLog(folder, true);
  const settings = folder.settings();
  const { branch = branchOf(settings), message } = options;
  if (!existsSync(settings.workspace))
    throw new DoggedError(`The workspace ${settings.workspace} is gone. Put it back first.`);
  if (message?.trim() === '') throw new UsageError('The message is empty.');
  const secrets = await secretsOf(folder, tracker, env);
  return tracker.exclusively(async () => {
    await tracker.look();
    const text =
      message === undefined
        ? fitToPush(await messageByHand(tracker, settings, state.result, branch), settings, secrets.mask)
        : secrets.mask.text(message).replace(/\n?$/, '\n');
    return branch && branchOf(settings)
      ? commitByHand(tracker, { settings, state, branch, message: text, secrets })
      : commitIn(tracker, { branch, message: text, isOwn: false, secrets });
  });
}

export async function copies(folder: TaskFolder): Promise<Copy[]> {
  const { tracker } = await openLog(folder, true);
  return copiesIn(tracker.log).flatMap(({ versions, ...copy }) => (copy.paths.length > 0 ? [copy] : []));
}
