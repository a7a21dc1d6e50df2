/** What dogged remembers of a task's checkout. It is kept beside the files, where no command can reach it. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readRecord, replaceFile } from '../../os/files.js';
import { type Checkout, holderOf } from '../../protocol/checkout.js';
import { DoggedError } from '../../protocol/errors.js';

const VERSION = 1;

export interface CheckoutRecord {
  /** The commit that it was made from, and when. */
  start: string;
  madeAt: number;
  /** The names of the person's ignored and untracked files that came with it. They are never committed. */
  brought: string[];
  /** The paths of its repositories, from its root. */
  repositories: string[];
  /** The person's refs, as the checkout last got them. */
  mirrored: Record<string, string>;
  /** What the task's branch in the person's repository was last known to be. */
  published: string;
  /** The task's commit that is on its way there. After a crash, a branch at this commit is not one that the person moved. */
  publishing?: string;
}

const pathOf = (checkout: Pick<Checkout, 'path'>): string => join(holderOf(checkout), '.record.json');

export const hasRecord = (checkout: Pick<Checkout, 'path'>): boolean => existsSync(pathOf(checkout));

export function recordOf(checkout: Pick<Checkout, 'path'>): CheckoutRecord {
  const record = readRecord<CheckoutRecord & { version: number }>(pathOf(checkout));
  if (!record) throw new DoggedError(`${pathOf(checkout)} is missing or damaged.`);
  if (record.version > VERSION) throw new DoggedError('The checkout was made by a newer dogged. Upgrade dogged.');
  return record;
}

export function saveRecord(checkout: Checkout, record: CheckoutRecord): void {
  replaceFile(pathOf(checkout), JSON.stringify({ ...record, version: VERSION }));
}
