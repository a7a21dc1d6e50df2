/** A person's answer to an action that waits for approval, in a task or in one of its sub-tasks. */
import type { TaskFolder } from '../journal/folder.js';
import { readTail } from '../journal/read.js';
import { statusOf } from '../journal/status.js';
import { UsageError } from '../protocol/errors.js';
import type { Decision } from '../protocol/task.js';
import { childrenOf, type Post } from './orders.js';

/** A decision that is still in the inbox has answered what the journal shows as open. */
function askerOf(folder: TaskFolder): TaskFolder | undefined {
  if (statusOf(folder, true).reason !== 'approval') return undefined;
  if (readTail(folder.journal).state.hold?.action) return folder;
  return childrenOf(folder).flatMap((child) => askerOf(child) ?? [])[0];
}

/** Gives what was asked. */
export async function decide(
  folder: TaskFolder,
  { approved, reason, always, only }: Decision,
  post: Post,
): Promise<string> {
  const asker = askerOf(folder);
  const { action, message = '', approval } = (asker && readTail(asker.journal).state.hold) ?? {};
  const see = `See: dogged status ${folder.id}`;
  if (!asker || !action) throw new UsageError(`Task ${folder.id} is not waiting for an approval. ${see}`);
  if (only && only !== approval?.id)
    throw new UsageError(`That has been decided, and another action is waiting. ${see}`);

  const allow = async (each: TaskFolder, kinds: string[]): Promise<void> => {
    const settings = each.settings();
    each.saveSettings({ ...settings, allowed: [...new Set([...(settings.allowed ?? []), ...kinds])] });
    for (const child of childrenOf(each)) await allow(child, kinds);
    // The asker reads its settings with the decision.
    if (each.id !== asker.id) await post(each, { type: 'amend' });
  };
  if (approved && always) {
    if (!approval?.kinds.length) throw new UsageError('This action can only be approved once at a time.');
    await allow(folder, approval.kinds);
  }
  await post(asker, { type: 'decision', action, approved, text: reason });
  return message;
}
