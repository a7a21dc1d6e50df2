/** Reads a backlog's items from its journal. */
import { isDeepStrictEqual } from 'node:util';
import type { CheckOutcome, ItemRow } from '../protocol/items.js';
import { spentBy } from '../task/budget.js';
import type { TaskFolder } from './folder.js';
import { type ItemRecord, Items } from './items.js';
import { type Line, linesFrom, readTail } from './read.js';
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

/** A live view asks for the rows several times a second, so it goes on from the last line that it read. */
const watched = new Map<string, { items: Items; last: Line }>();
const MOST_WATCHED = 16;

function itemsSoFar({ journal }: TaskFolder): Items {
  const known = watched.get(journal);
  const [again] = known ? linesFrom(journal, known.last.start) : [];
  // The task may have been removed since, and another made with its id.
  const from = again?.entry && isDeepStrictEqual(again, known?.last) ? known : undefined;
  const items = from?.items ?? new Items();
  let last = from?.last;
  watched.delete(journal);
  for (last of linesFrom(journal, last?.end ?? 0)) if (last.entry) items.take(last.entry);
  if (last && watched.size < MOST_WATCHED) watched.set(journal, { items, last });
  return items;
}

function withProgress(backlog: TaskFolder, record: ItemRecord, hasEnded: boolean): ItemRow {
  const [open] = backlog.others(record.isOpen && record.task ? [record.task] : []);
  return { ...rowOf(record, hasEnded), ...(open && progressOf(open)) };
}

/** Lists a backlog's items, in the order of its list. Only an item that is open costs a read of its own journal. */
export function itemRowsOf(folder: TaskFolder, hasEnded: boolean): ItemRow[] {
  return [...itemsSoFar(folder).all.values()].map((record) => withProgress(folder, record, hasEnded));
}

/** Says how each of these checks fares at the tip of a backlog's branch, if it has been run there. */
export function checksAtTip(folder: TaskFolder, commands: string[]): CheckOutcome[] {
  const { atTip } = itemsSoFar(folder);
  return commands.flatMap((command) => atTip.get(command) ?? []).map(({ failures, ...outcome }) => outcome);
}

/** Gives an item's row in its backlog, since its own journal does not say whether it landed. */
export function ownRowOf(folder: TaskFolder): ItemRow | undefined {
  const kind = folder.kind();
  const [backlog] = folder.above();
  const record = backlog && kind.is === 'item' ? itemsSoFar(backlog).all.get(kind.item) : undefined;
  return record && backlog && withProgress(backlog, record, readTail(backlog.journal).state.result !== undefined);
}
