/** This module delivers a person's decision on an action that waits for approval, in a task or in one below it. */
import { withNamedHosts } from '../config/reach.js';
import { checkedMessage } from '../config/task-options.js';
import type { TaskFolder } from '../journal/folder.js';
import { UsageError } from '../protocol/errors.js';
import type { Proposal } from '../protocol/task.js';
import { openBelow, settingsHoldersOf, stateOf } from './family.js';
import type { OrderOf } from './order.js';
import type { Delivery } from './post.js';
import { rewrite } from './rewrite.js';

interface PendingApproval {
  asker: TaskFolder;
  action: string;
  message: string;
  approval: Proposal | undefined;
}

function pendingApprovalOf(asker: TaskFolder): PendingApproval[] {
  // The inbox is read first, since the worker journals a decision before it removes it from there.
  const posted = asker.inbox.read();
  const { action, message = '', approval } = stateOf(asker).hold ?? {};
  const isDecided = posted.some((each) => each.type === 'decision' && each.action === action);
  return action && !isDecided && !asker.stop() ? [{ asker, action, message, approval }] : [];
}

function findPendingApproval(folder: TaskFolder, only: string | undefined): PendingApproval {
  const all = [folder, ...openBelow(folder)].flatMap(pendingApprovalOf);
  const asked = all.find(({ approval }) => !only || approval?.id === only);
  if (asked) return asked;
  const why =
    all.length > 0
      ? 'That has been decided, and another action is waiting.'
      : `Task ${folder.id} is not waiting for an approval.`;
  throw new UsageError(`${why} See: dogged status ${folder.id}`);
}

export async function decide(folder: TaskFolder, order: OrderOf<'decide'>, { post }: Delivery): Promise<string> {
  const { approved, always, only } = order;
  const text = order.reason?.trim() ? checkedMessage(order.reason) : undefined;
  const answer = ({ asker, action, message }: PendingApproval): string => {
    post(asker, { type: 'decision', action, approved, text });
    return message;
  };
  const asked = findPendingApproval(folder, only);
  const { id, kinds = [], hosts = [] } = asked.approval ?? {};
  const changesSettings = approved && (always || hosts.length > 0);
  if (!changesSettings) return folder.exclusively(() => answer(findPendingApproval(folder, only)));

  if (kinds.length + hosts.length === 0) throw new UsageError('This action can only be approved once at a time.');
  const isAllowedToo = ({ approval }: PendingApproval): boolean =>
    !!approval?.kinds.length && approval.kinds.every((kind) => kinds.includes(kind));
  return rewrite(folder, {
    holders: () => settingsHoldersOf(folder),
    change: (before) =>
      withNamedHosts({ ...before, allowed: [...new Set([...(before.allowed ?? []), ...kinds])] }, hosts),
    check: () => void findPendingApproval(folder, id),
    announce() {
      const message = answer(asked);
      const [owner = folder] = settingsHoldersOf(folder).slice(-1);
      for (const other of openBelow(owner).flatMap(pendingApprovalOf).filter(isAllowedToo))
        post(other.asker, { type: 'amend', changesApproval: true });
      return message;
    },
  });
}
