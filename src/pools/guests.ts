/** A guest is a worker that has items of another's backlog. This is what a remote client's orders and questions mean for it. */
import type { TaskFolder } from '../journal/folder.js';
import { isStandIn, ownerAbove, standInOf } from '../journal/stand-in.js';
import type { TaskStatus } from '../journal/status.js';
import type { TaskStore } from '../journal/store.js';
import { apply } from '../task/apply.js';
import type { Door } from '../task/door.js';
import { removeAll } from '../task/remove.js';
import type { Obeyed, RemoteOrder } from './protocol.js';
import { ask } from './queries.js';
import type { Pools } from './workflows.js';

/**
 * An order to an item goes to the backlog's owner, which alone knows whether the item has landed, and must go on with it.
 * Returns undefined for an order that is carried out here. A decision is, since it must not wait for an owner that is down.
 */
export async function passToOwner(
  pools: Pools | undefined,
  folder: TaskFolder,
  order: RemoteOrder,
  receipt: string,
): Promise<Obeyed | undefined> {
  const owner = folder.kind().is === 'item' && order.type !== 'decide' ? ownerAbove(folder) : undefined;
  if (!owner) return undefined;
  if (!pools) throw new Error('The worker has yet to connect.');
  return (await pools.order(folder.id, owner, order, true, receipt)) ?? { value: null };
}

/** Only the owner knows what became of an item's work. */
export async function withOwnersRow(
  pools: Pools | undefined,
  folder: TaskFolder,
  own: TaskStatus,
): Promise<TaskStatus> {
  const owner = own.kind === 'item' && ownerAbove(folder);
  const asking = owner && pools ? ask<TaskStatus>(pools.temporal, owner, { about: 'status', id: own.id }) : undefined;
  const { item, branch } = (await asking?.catch(() => undefined))?.value ?? own;
  return { ...own, item, branch };
}

/** Gives a function that tells the guests that a backlog or an item has been removed. Temporal keeps that for one that is down. */
export function guestsOf(pools: Pools | undefined, store: TaskStore, folder: TaskFolder): () => Promise<void> {
  const family = folder.others(store.ids().filter((id) => `${id}.`.startsWith(`${folder.id}.`)));
  const guests = new Set(family.flatMap((each) => standInOf(each)?.worker ?? []));
  const { run = '' } = folder.settings().pool ?? {};
  return async () => {
    for (const guest of guests) await pools?.order(folder.id, guest, { type: 'discard', run }, false);
  };
}

/** Removes what this worker has of another's backlog, or one item of it. */
export async function discard(door: Door, folder: TaskFolder): Promise<void> {
  if (!isStandIn(folder)) return apply(door, folder, { type: 'remove', force: true });
  for (const item of folder.markedOpenBelow().filter((each) => each.kind().is === 'item')) await discard(door, item);
  await removeAll(door, folder, true);
}

/** `run` tells the backlog from a later one that has its id. */
export async function discardFor(door: Door, id: string, run: string): Promise<boolean> {
  const folder = door.store.folder(id);
  const [top = folder] = folder.above();
  const isTheirs = folder.exists() && isStandIn(top) && top.settings().pool?.run === run;
  if (isTheirs) await discard(door, folder);
  return isTheirs;
}
