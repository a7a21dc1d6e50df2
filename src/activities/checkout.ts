/** Keeps a task's checkout in step with the person's repository. A sub-task leaves that to the task that owns the checkout. */
import { isSubTask } from '../config/task-kind.js';
import { metricOf } from '../config/task-settings.js';
import { unread } from '../journal/steering.js';
import { isDiskFull } from '../os/files.js';
import { messageOf } from '../protocol/errors.js';
import { followBranch, mirrorRefs, type OnBranch, onBranch } from '../workspace/checkout/branch.js';
import { parkGitSettings, unparkGitSettings } from '../workspace/checkout/park.js';
import { hasRecord } from '../workspace/checkout/record.js';
import { catchUpItem } from './backlog/catch-up.js';
import { mergeIntoTask } from './github/merge.js';
import type { OpenTask } from './open-task.js';

/** The task can do its work without any of this, so a failure is only a warning. */
async function withCheckout({ task, tools }: OpenTask, work: (own: OnBranch) => Promise<void> | void): Promise<void> {
  const own = isSubTask(task.settings) ? undefined : onBranch(task.settings, tools.snapshots.shared.place);
  try {
    // An item's checkout is removed when it has landed.
    if (own && (!task.settings.itemOf || hasRecord(own.checkout))) await work(own);
  } catch (error) {
    if (isDiskFull(error)) throw error;
    task.warn(`The checkout could not be kept in step with your repository: ${messageOf(error)}`);
  }
}

/** For a task that is about to go on after an ending. */
export const reopenCheckout = (open: OpenTask): Promise<void> =>
  withCheckout(open, async (own) => {
    unparkGitSettings(own.checkout);
    await mirrorRefs(own);
    const text = await followBranch(own);
    if (text) await open.task.record({ type: 'note', text });
    await catchUpItem(open, own);
    if (!metricOf(open.task.settings))
      for (const message of unread(open.task))
        if (message.type === 'message' && message.mend?.merge) await mergeIntoTask(open, own, message.mend.merge);
  });

/** A ratchet merges inside a round, since the state that rounds start from must be one that can be measured. */
export async function mergeForRound(open: OpenTask): Promise<void> {
  const merge = metricOf(open.task.settings) && open.task.state.rounds?.mend?.merge;
  if (merge) await withCheckout(open, (own) => mergeIntoTask(open, own, merge));
}

/** A message may speak of a branch as the person has it now. */
export const refreshRefs = (open: OpenTask): Promise<void> => withCheckout(open, mirrorRefs);

export const closeCheckout = (open: OpenTask): Promise<void> =>
  withCheckout(open, ({ checkout }) => parkGitSettings(checkout));
