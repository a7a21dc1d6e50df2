/** What a workspace held when a task began is stored once for all the tasks of a repository, and goes with the last. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { listFolder, lstatOrNothing, readRecord, removeFile, replaceFile } from '../../os/files.js';
import { releaseLock, takeLock } from '../../os/lock.js';
import { until } from '../../os/process.js';
import { randomHex } from '../../os/random.js';
import { DoggedError } from '../../protocol/errors.js';
import { type Place, sharedStoresOf } from '../place.js';

interface Share {
  version: 1;
  store: string;
  user: string;
}

const keyOf = (path: string): string => createHash('sha256').update(path).digest('hex').slice(0, 16);
const recordOf = (taskFolder: string): string => join(taskFolder, 'snapshots/shared.json');

async function locked(stores: string, work: () => void): Promise<void> {
  const lock = join(stores, 'lock');
  // This process may hold it still, if a full disk kept it from letting go.
  const isOurs = (): boolean => (takeLock(lock)?.pid ?? process.pid) === process.pid;
  if (!(await until(isOurs, 30_000))) throw new DoggedError(`Another process holds ${lock}.`);
  try {
    work();
  } finally {
    releaseLock(lock);
  }
}

export function sharedStoreOf({ taskFolder, sharedStores }: Place): string | undefined {
  const share = readRecord<Share>(recordOf(taskFolder));
  return share && join(sharedStores, share.store);
}

/** Gives the store, and the file in it that lists what the last task found in this workspace. */
export async function joinSharedStore(place: Place): Promise<{ store: string; lastListing: string }> {
  const { taskFolder, sharedStores, repository, workspace } = place;
  const fresh: Share = { version: 1, store: keyOf(repository?.common ?? workspace), user: randomHex(8) };
  const share = readRecord<Share>(recordOf(taskFolder)) ?? fresh;
  if (share === fresh) replaceFile(recordOf(taskFolder), JSON.stringify(share));
  const store = join(sharedStores, share.store);
  await locked(sharedStores, () => {
    fs.mkdirSync(join(store, 'users'), { recursive: true });
    replaceFile(join(store, 'users', share.user), '');
  });
  return { store, lastListing: join(store, `listing-v1-${keyOf(workspace)}.gz`) };
}

export async function leaveSharedStore(taskFolder: string): Promise<void> {
  const share = readRecord<Share>(recordOf(taskFolder));
  const stores = sharedStoresOf(taskFolder);
  if (!share || !fs.existsSync(join(stores, share.store))) return;
  const store = join(stores, share.store);
  const aside = join(stores, `.old-${share.user}`);
  await locked(stores, () => {
    removeFile(join(store, 'users', share.user));
    if (listFolder(join(store, 'users')).length === 0) fs.renameSync(store, aside);
  });
  fs.rmSync(aside, { recursive: true, force: true });
}

/** A hard link costs no room, and outlives the repository's `git gc`. Where none can be made, the files are copied. */
export function borrowPacks({ repository }: Place, store: string): void {
  if (!repository) return;
  const from = join(repository.common, 'objects/pack');
  const to = join(store, 'objects/pack');
  for (const pack of listFolder(from).filter((name) => /^pack-\w{40}\.pack$/.test(name))) {
    try {
      for (const name of [pack, pack.replace(/pack$/, 'idx')])
        if (lstatOrNothing(join(from, name))?.isFile() && !fs.existsSync(join(to, name)))
          fs.linkSync(join(from, name), join(to, name));
    } catch {
      // Another file system, or another user's files.
    }
  }
}
