/** These pure functions decide what a backlog does next. */
import { type ItemRecord, isCommonCause } from '../../journal/items.js';

type Row = Pick<ItemRecord, 'id' | 'after' | 'state' | 'task' | 'reason' | 'isOpen' | 'isProved' | 'seq'>;

export interface Room {
  jobs: number;
  /** Every item's actions wait for approval, and not only those that match a pattern. */
  asksOfAll: boolean;
  isOutOfFunds: boolean;
}

export interface Schedule<Item> {
  start: Item[];
  /** This one has waited longest to land. */
  land?: Item;
  /** What stopped this item would stop any other. */
  stoppedAll?: Item;
  /** Some item is at work, or about to be. */
  isBusy: boolean;
}

/**
 * A proved item keeps its slot until it has landed, so that the next starts from its work.
 * One that waits for a person gives its slot up, unless the next item would only wait for the same thing.
 */
function takesSlot({ state, isOpen, reason }: Row, { asksOfAll }: Room): boolean {
  if (state === 'working') return true;
  return isOpen && (isCommonCause(reason) || (reason === 'approval' && asksOfAll));
}

export function scheduleOf<Item extends Row>(items: Item[], room: Room): Schedule<Item> {
  const unlanded = new Set(items.flatMap(({ id, state }) => (state === 'landed' ? [] : id)));
  const ready = items.filter(({ state, after }) => state === 'waiting' && !after.some((id) => unlanded.has(id)));
  // Work that has begun goes first, since it grows staler with each item that lands before it.
  const inOrder = [...ready.filter(({ task }) => task), ...ready.filter(({ task }) => !task)];
  const stoppedAll = items.find(({ state, reason }) => state === 'failed' && isCommonCause(reason));
  const free = room.jobs - items.filter((item) => takesSlot(item, room)).length;
  const start = stoppedAll || room.isOutOfFunds ? [] : inOrder.slice(0, Math.max(0, free));
  const [land] = items.filter(({ isProved }) => isProved).sort((a, b) => a.seq - b.seq);
  return { start, land, stoppedAll, isBusy: start.length > 0 || items.some(({ state }) => state === 'working') };
}
