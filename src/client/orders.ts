/** Leaving an order in a task's folder, and finding the sub-tasks that it must reach too. */
import type { TaskFolder } from '../journal/folder.js';
import type { InboxMessage } from '../journal/inbox.js';
import { readTail } from '../journal/read.js';
import type { Link } from './link.js';

export type Post = (folder: TaskFolder, message: InboxMessage) => Promise<void>;

/** `receipt` names the message of a remote order, which may be delivered twice. */
export function posting({ engine }: Link, receipt?: string): Post {
  return async (folder, message) => {
    folder.markOpen();
    folder.inbox.post(message, receipt);
    folder.ring();
    await engine.up();
  };
}

export function hasEnded(folder: TaskFolder): boolean {
  return folder.inbox.isEmpty() && readTail(folder.journal).state.result !== undefined;
}

/** The sub-tasks that are at work. */
export function childrenOf(folder: TaskFolder): TaskFolder[] {
  const { children } = readTail(folder.journal).state;
  return folder.others(Object.values(children)).filter((child) => !hasEnded(child));
}

export function requestCancel(folder: TaskFolder, message: string | undefined, keepsJobs = false): void {
  folder.requestCancel(message, keepsJobs);
  for (const child of childrenOf(folder)) requestCancel(child, message);
}
