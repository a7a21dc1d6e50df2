/** Reads a backlog's items from its journal. */
import type { ItemRow } from '../protocol/items.js';
import { spentBy } from '../task/budget.js';
import type { TaskFolder } from './folder.js';
import { type ItemRecord, Items } from './items.js';
import { linesFrom, readTail } from './read.js';
import { workedMs } from './state.js';
import type { StoredTask } from './task.js';

const folded = new WeakMap<StoredTask['journal']['entries'], Items>();

/** For the worker, which has the entries in memory, and takes in only those that are new. */
export function itemsIn({ journal: { entries } }: StoredTask): Items {
  const items = folded.get(entries) ?? new Items();
  folded.set(entries, items);
  for (const entry of entries.slice(entries.findLastIndex(({ seq }) => seq <= items.seq) + 1)) items.take(entry);
  return items;
}

export function readItems(folder: TaskFolder): Items {
  const items = new Items();
  for (const { entry } of linesFrom(folder.journal, 0)) if (entry) items.take(entry);
  return items;
}

/** Once the backlog has ended, an item that is still waiting has failed if it had started, and is skipped if not. */
export function rowOf(
  { seq, isOpen, isProved, resumption, checks, text, ...row }: ItemRecord,
  hasEnded: boolean,
): ItemRow {
  if (!hasEnded || row.state !== 'waiting') return row;
  return row.task ? { ...row, state: 'failed', reason: 'backlog_stopped' } : { ...row, state: 'skipped' };
}

function progressOf(item: TaskFolder): Partial<ItemRow> {
  const stateOf = (id: string) => item.others([id]).map(({ journal }) => readTail(journal).state)[0];
  const { state } = readTail(item.journal);
  const workedSeconds = Math.round(workedMs(state, Date.now()) / 1000);
  return { usage: spentBy(state, stateOf).usage, turns: state.turn, workedSeconds };
}

/** Lists a backlog's items, in the order of its list. Only an item that is open costs a read of its own journal. */
export function itemRowsOf(folder: TaskFolder, hasEnded: boolean): ItemRow[] {
  return [...readItems(folder).all.values()].map((record) => {
    const [open] = folder.others(record.isOpen && record.task ? [record.task] : []);
    return { ...rowOf(record, hasEnded), ...(open && progressOf(open)) };
  });
}
