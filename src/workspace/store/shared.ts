/** The tasks of one repository, and of its checkouts, share a store for their first snapshots. It is deleted when its last task is removed. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { listFolder, lstatOrNothing, readRecord, removeFile, replaceFile } from '../../os/files.js';
import { releaseLock, takeLock } from '../../os/lock.js';
import { until } from '../../os/process.js';
import { randomHex } from '../../os/random.js';
import { DoggedError } from '../../protocol/errors.js';
import { type Place, sharedStoresOf } from '../place.js';

interface Membership {
  version: 1;
  store: string;
  user: string;
}

export const keyOf = (path: string): string => createHash('sha256').update(path).digest('hex').slice(0, 16);
const recordPathOf = (taskFolder: string): string => join(taskFolder, 'snapshots/shared.json');
const gitFolderOf = ({ borrowsFrom, repository }: Place): string | undefined => borrowsFrom ?? repository?.common;

async function withLock(stores: string, work: () => void): Promise<void> {
  const lock = join(stores, 'lock');
  // This process may still hold the lock, if a full disk kept it from releasing it.
  const isOurs = (): boolean => (takeLock(lock)?.pid ?? process.pid) === process.pid;
  if (!(await until(isOurs, 30_000))) throw new DoggedError(`Another process holds ${lock}.`);
  try {
    work();
  } finally {
    releaseLock(lock);
  }
}

export function sharedStoreOf({ taskFolder, sharedStores }: Place): string | undefined {
  const membership = readRecord<Membership>(recordPathOf(taskFolder));
  return membership && join(sharedStores, membership.store);
}

/**
 * Registers the task as a user of the store. `lastListing` and `lastKept` are the paths of the last task's listings of
 * this workspace.
 */
export async function joinSharedStore(place: Place): Promise<{ store: string; lastListing: string; lastKept: string }> {
  const { taskFolder, sharedStores, workspace } = place;
  const fresh: Membership = { version: 1, store: keyOf(gitFolderOf(place) ?? workspace), user: randomHex(8) };
  const membership = readRecord<Membership>(recordPathOf(taskFolder)) ?? fresh;
  if (membership === fresh) replaceFile(recordPathOf(taskFolder), JSON.stringify(membership));
  const store = join(sharedStores, membership.store);
  await withLock(sharedStores, () => {
    fs.mkdirSync(join(store, 'users'), { recursive: true });
    replaceFile(join(store, 'users', membership.user), '');
  });
  const listingOf = (kind: string): string => join(store, `${kind}-v1-${keyOf(workspace)}.gz`);
  return { store, lastListing: listingOf('listing'), lastKept: listingOf('kept') };
}

export async function leaveSharedStore(taskFolder: string): Promise<void> {
  const membership = readRecord<Membership>(recordPathOf(taskFolder));
  const stores = sharedStoresOf(taskFolder);
  if (!membership || !fs.existsSync(join(stores, membership.store))) return;
  const store = join(stores, membership.store);
  const aside = join(stores, `.old-${membership.user}`);
  await withLock(stores, () => {
    removeFile(join(store, 'users', membership.user));
    if (listFolder(join(store, 'users')).length === 0) fs.renameSync(store, aside);
  });
  fs.rmSync(aside, { recursive: true, force: true });
}

/**
 * Hard-links the repository's packs into the store, which takes no space and survives the repository's `git gc`.
 * If that fails, the files are copied later like any others.
 */
export function borrowPacks(place: Place, store: string): void {
  const gitFolder = gitFolderOf(place);
  if (!gitFolder) return;
  const from = join(gitFolder, 'objects/pack');
  const to = join(store, 'objects/pack');
  for (const pack of listFolder(from).filter((name) => /^pack-\w{40}\.pack$/.test(name))) {
    try {
      for (const name of [pack, pack.replace(/pack$/, 'idx')])
        if (lstatOrNothing(join(from, name))?.isFile() && !fs.existsSync(join(to, name)))
          fs.linkSync(join(from, name), join(to, name));
    } catch {
      // The pack is on another file system, or belongs to another user.
    }
  }
}
