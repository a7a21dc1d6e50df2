/** What has happened to a backlog's items is a fold of its own, so that the task's state stays small however many there are. */
import type { CheckOutcome, ItemEvent, ItemRow, Tip } from '../protocol/items.js';
import type { Entry, EntryOf } from '../protocol/journal.js';
import type { TaskState } from '../protocol/state.js';
import { needsWord } from '../protocol/tally.js';
import type { Ending } from '../protocol/task.js';
import { addUsage, NO_USAGE, usageSince } from '../protocol/usage.js';

/** Whatever stopped one item for such a reason would stop any other, so no more are started. */
const COMMON_CAUSES: Ending['reason'][] = [
  'max_tokens',
  'max_cost',
  'max_time',
  'auth',
  'quota',
  'unreachable',
  'unknown_model',
  'bad_endpoint',
  'unknown_price',
  'small_window',
];

export const isCommonCause = (reason: Ending['reason'] | undefined): boolean =>
  reason !== undefined && COMMON_CAUSES.includes(reason);

export interface ItemRecord extends ItemRow, Pick<ItemEvent, 'resumption' | 'checks' | 'text'> {
  /** This is the item's latest entry. */
  seq: number;
  /** The item's task has not ended, as far as the backlog knows. */
  isOpen: boolean;
  /** It waits to land. */
  isProved?: boolean;
}

export const itemTaskId = (backlog: string, item: string): string => `${backlog}.${item}`;

/** A message that comes when all has landed becomes an item. */
export const idOfMessage = ({ seq }: { seq: number }): string => `message-${seq}`;

const hasStopped = ({ state, isOpen }: ItemRecord): boolean => !isOpen && (state === 'failed' || state === 'blocked');

export class Items {
  /** These are in the order of the list. */
  all = new Map<string, ItemRecord>();
  /** These are in the order in which they landed. */
  readonly landed: ItemRecord[] = [];
  tip: Omit<Tip, 'outcomes'> | undefined;
  /** How each check fares at the tip, and how it fared when it was first run. */
  readonly atTip = new Map<string, CheckOutcome>();
  readonly atStart = new Map<string, CheckOutcome>();
  /** The person wrote these to the backlog. */
  readonly messages: { seq: number; text: string }[] = [];
  /** No item was at work to read these, and none has started since. */
  unheard: { seq: number; text: string }[] = [];
  /** This is the latest entry that has been taken in. */
  seq = 0;
  private isPaused = false;

  take(entry: Entry): void {
    this.seq = entry.seq;
    if (entry.type === 'listed') this.list(entry);
    else if (entry.type === 'item') this.note(entry);
    else if (entry.type === 'tip') this.move(entry);
    else if (entry.type === 'hold') this.isPaused = entry.reason === 'paused';
    else if (entry.type === 'message') this.hear(entry);
    else if (entry.type === 'resumed') this.resume(entry);
  }

  private list({ items, order, seq }: EntryOf<'listed'>): void {
    for (const item of items)
      this.all.set(item.id, { state: 'waiting', returns: 0, isOpen: false, seq, ...this.all.get(item.id), ...item });
    this.unheard = this.unheard.filter((message) => !items.some(({ id }) => id === idOfMessage(message)));
    if (!order) return;
    const rows = order.flatMap((id) => this.all.get(id) ?? []);
    this.all = new Map(rows.map((row) => [row.id, row]));
  }

  private note({ type, key, at, asleepMs, item: id, goal, event, ...facts }: EntryOf<'item'>): void {
    const before = this.all.get(id);
    if (!before || before.state === 'landed') return;
    const cleared = { ...before, reason: undefined, message: undefined, approval: undefined, isProved: undefined };
    const changes: Record<typeof event, Partial<ItemRecord>> = {
      started: { state: 'working', isOpen: true, text: undefined },
      answered: { state: 'working', returns: 0 },
      held: { state: 'blocked' },
      proved: { state: 'working', isProved: true },
      returned: { state: 'waiting', isOpen: false, returns: before.returns + 1 },
      landed: { state: 'landed', isOpen: false },
      failed: { state: 'failed', isOpen: false },
      blocked: { state: 'blocked', isOpen: false },
    };
    const row = { ...cleared, ...facts, ...changes[event] };
    this.all.set(id, row);
    if (event === 'started') this.unheard = [];
    if (event === 'landed') this.landed.push(row);
  }

  private move({ commit, item, landing, outcomes, dependencies, heldOut }: EntryOf<'tip'>): void {
    if (!item && commit !== this.tip?.commit) this.atTip.clear();
    this.tip = { commit, item, landing, dependencies, heldOut };
    for (const outcome of outcomes) {
      this.atTip.set(outcome.command, outcome);
      if (!this.atStart.has(outcome.command)) this.atStart.set(outcome.command, outcome);
    }
  }

  private hear({ seq, text, amendment }: EntryOf<'message'>): void {
    const isNoneAtWork = [...this.all.values()].every(({ isOpen, isProved }) => !isOpen || isProved);
    if (!amendment) this.messages.push({ seq, text });
    if (!amendment && isNoneAtWork) this.unheard.push({ seq, text });
    // An amendment may have raised the limit that stopped an item.
    this.retry(({ reason }) => (amendment ? isCommonCause(reason) : isNoneAtWork));
  }

  /** An entry with a key comes from `resume`. Any other means only that the backlog goes on. */
  private resume({ key }: EntryOf<'resumed'>): void {
    const isAskedFor = key !== undefined && !this.isPaused;
    this.isPaused = false;
    this.retry(
      (row) => isCommonCause(row.reason) || row.reason === 'backlog_stopped' || (isAskedFor && !needsWord(row)),
    );
  }

  private retry(isWanted: (row: ItemRecord) => boolean): void {
    for (const row of this.all.values())
      if (hasStopped(row) && isWanted(row)) this.all.set(row.id, { ...row, state: 'waiting', returns: 0 });
  }
}

/**
 * This is the part of the task's own fold. An open item is one of the backlog's children, and what it has used is in its
 * own journal. That moves into the backlog's count when it ends, and out again if it goes on.
 */
export function withItem({ children, usage }: TaskState, entry: EntryOf<'item'>): Partial<TaskState> {
  const { [entry.item]: open, ...others } = children;
  const used = entry.usage ?? NO_USAGE;
  if (entry.event === 'started' && entry.task && !open)
    return { children: { ...others, [entry.item]: entry.task }, usage: usageSince(used, usage) };
  const hasEnded = !['started', 'answered', 'held', 'proved'].includes(entry.event);
  return hasEnded && open ? { children: others, usage: addUsage(usage, used) } : {};
}
