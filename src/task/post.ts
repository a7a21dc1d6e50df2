/** This module posts messages to tasks' inboxes. */
import { readItems } from '../journal/backlog.js';
import type { TaskFolder } from '../journal/folder.js';
import type { InboxMessage } from '../journal/inbox.js';
import { readTail } from '../journal/read.js';
import type { Door } from './door.js';

export type Post = (to: TaskFolder, message: InboxMessage) => void;

/** Each order's handler gets this, to reach the tasks that the order concerns. */
export interface Delivery {
  door: Door;
  post: Post;
  receipt: string | undefined;
}

/** A child is started by its parent's workflow, so that Temporal shows it under the parent. */
const awaitsItsParent = (folder: TaskFolder): boolean =>
  folder.above().length > 0 && !folder.isOpen() && readTail(folder.journal).state.owner === undefined;

function makesItGoOn(message: InboxMessage): boolean {
  if (message.type === 'message' || message.type === 'resume') return !message.isRelayed;
  return message.type === 'decision' || (message.type === 'amend' && message.changesApproval === true);
}

export function createPoster(receipt: string | undefined): { post: Post; hasPosted(): boolean } {
  let hasPosted = false;
  const post: Post = (to, message) => {
    hasPosted = true;
    const [backlog, item] = [...to.above(), to];
    const kind = item?.kind();
    // The backlog is told first, so that it is open for whatever comes of the message.
    if (backlog && kind?.is === 'item' && makesItGoOn(message)) {
      const goal = readItems(backlog).all.get(kind.item)?.goal ?? '';
      post(backlog, { type: 'items', item: { id: kind.item, goal } });
    } else if (kind?.is === 'sub-task' && backlog?.kind().is === 'backlog' && makesItGoOn(message))
      post(backlog, { type: 'items' });
    // The task is marked open before the post, in case this process crashes just after it.
    // It is marked again afterwards, in case the task closed in between.
    if (!awaitsItsParent(to)) to.markOpen();
    to.inbox.post(message, receipt);
    if (!awaitsItsParent(to)) to.ring();
  };
  return { post, hasPosted: () => hasPosted };
}
