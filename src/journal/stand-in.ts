/**
 * A stand-in is the folder of a task that works on another worker of a pool. No workflow runs for it in this home.
 * Orders are left in it and its journal is read like any other's, and `activities/backlog/pool/` keeps it in step.
 */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readRecord, replaceFile } from '../os/files.js';
import type { TaskFolder } from './folder.js';

const NAME = 'stand-in.json';

export interface StandIn {
  /** This is the task queue of the home that has the real task. */
  worker: string;
  /** An item starts from this commit. */
  start?: string;
  /** The item has landed, so its worker may remove its checkout. */
  isRetired?: boolean;
  /** This says why the item's worker does not have it. */
  refusal?: string;
  /** For a backlog: a digest of the terms that its settings have, and the orders that its items have been given. */
  terms?: string;
  delivered?: string[];
}

type Located = Pick<TaskFolder, 'path'>;

export const isStandIn = ({ path }: Located): boolean => existsSync(join(path, NAME));

export const standInOf = ({ path }: Located): StandIn | undefined => readRecord<StandIn>(join(path, NAME));

export function saveStandIn(folder: Located, changes: Partial<StandIn>): void {
  replaceFile(join(folder.path, NAME), JSON.stringify({ ...standInOf(folder), ...changes, version: 1 }));
}

/** Gives the queue of the backlog's owner, if this task works here for a backlog that is elsewhere. */
export function ownerAbove(folder: TaskFolder): string | undefined {
  const [top] = folder.above();
  return top && standInOf(top)?.worker;
}
