/**
 * Lays out a backlog's items as `git log --graph` does commits: one to a row, with rails beside them that lead from
 * each item down to those that come after it. The drawing grows only downwards, so it fits any page.
 */
import type { ItemRow } from '../../protocol/items.js';
import { dependantsOf } from '../words/items.js';

type Ordered = Pick<ItemRow, 'id' | 'after'>;

/** Rail 0 runs through the items' own dots, and the others lie ever further to its left. */
export interface RailRow<Item> {
  item: Item;
  /** These rails lead into the item. It comes after every item that joined them further up. */
  arriving: number[];
  /** These rails run on past the item. */
  passing: number[];
  /** The item joins this rail. It has none if nothing comes after it, or if every rail is taken. */
  leaving?: number;
}

/**
 * Puts each item as soon as it can be after those that it waits for, and otherwise keeps the file's order.
 * That keeps the rails short, and so few.
 */
export function inOrderOfWork<Item extends Ordered>(items: Item[]): Item[] {
  const dependants = dependantsOf(items);
  const awaited = new Map(items.map((item) => [item, new Set(item.after.filter((id) => dependants.has(id)))]));
  const ready = items.filter((item) => awaited.get(item)?.size === 0).reverse();
  const placed: Item[] = [];
  for (let item = ready.pop(); item; item = ready.pop()) {
    placed.push(item);
    for (const next of dependants.get(item.id)?.toReversed() ?? []) {
      awaited.get(next)?.delete(item.id);
      if (awaited.get(next)?.size === 0) ready.push(next);
    }
  }
  return placed;
}

/** Items that lead to the very same items share a rail, so a fan of any width needs only one. */
export function railRows<Item extends Ordered>(items: Item[], mostRails: number): RailRow<Item>[] {
  const ordered = inOrderOfWork(items);
  const dependants = dependantsOf(ordered);
  /** Each rail has the items that it has yet to reach, from the top down. */
  const rails: Item[][] = Array.from({ length: mostRails + 1 }, () => []);
  const railsWhere = (test: (ahead: Item[]) => boolean): number[] =>
    rails.flatMap((ahead, rail) => (test(ahead) ? rail : []));

  return ordered.map((item, row) => {
    const arriving = railsWhere((ahead) => ahead[0] === item);
    for (const rail of arriving) rails[rail]?.shift();
    const passing = railsWhere((ahead) => ahead.length > 0);
    const next = dependants.get(item.id) ?? [];
    if (next.length === 0) return { item, arriving, passing };

    const [shared] = railsWhere((ahead) => ahead.length === next.length && ahead.every((to, at) => to === next[at]));
    const leadsOnlyToNextRow = next.length === 1 && next[0] === ordered[row + 1];
    const free = railsWhere((ahead) => ahead.length === 0).find((rail) => rail > 0 || leadsOnlyToNextRow);
    const leaving = shared ?? free;
    if (leaving !== undefined) rails[leaving] = next;
    return { item, arriving, passing, leaving };
  });
}
