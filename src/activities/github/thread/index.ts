import type { GitHub } from '../../../github/index.js';
import type { StoredTask } from '../../../journal/task.js';
import type { Pull } from '../../../protocol/github.js';
import type { Door } from '../../../task/door.js';

export interface Thread {
  task: StoredTask;
  door: Door;
  api: GitHub;
  pull?: Pull | { number: number };
  isDelivering: boolean;
  pushed?: string;
}

export async function tendThread(_thread: Thread): Promise<{ happened: boolean; awaitsReply: boolean }> {
  return { happened: false, awaitsReply: false };
}

export async function closeThread(_thread: Thread): Promise<void> {}

export async function postOnce(_thread: Thread, _key: string, _markdown: string): Promise<void> {}
