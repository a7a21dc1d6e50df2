/** Leaving a message in a task's inbox. */
import type { TaskFolder } from '../journal/folder.js';
import type { InboxMessage } from '../journal/inbox.js';
import { readTail } from '../journal/read.js';
import type { Door } from './door.js';

export type Post = (to: TaskFolder, message: InboxMessage) => void;

/** How one order reaches the tasks that it concerns. */
export interface Delivery {
  door: Door;
  post: Post;
  receipt: string | undefined;
}

/** It is its parent's workflow that starts a child, so that Temporal shows the one under the other. */
const awaitsItsParent = (folder: TaskFolder): boolean =>
  folder.above().length > 0 && !folder.isOpen() && readTail(folder.journal).state.owner === undefined;

export function postOffice(receipt: string | undefined): { post: Post; hasPosted(): boolean } {
  let hasPosted = false;
  const post: Post = (to, message) => {
    hasPosted = true;
    // The task is marked before and after, so that neither a crash nor its own ending leaves the message unread.
    if (!awaitsItsParent(to)) to.markOpen();
    to.inbox.post(message, receipt);
    if (!awaitsItsParent(to)) to.ring();
  };
  return { post, hasPosted: () => hasPosted };
}
