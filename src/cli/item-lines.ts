/** Shows a backlog's items on a terminal: as they stand, and as things happen to them. */

import {
  costInWords,
  heldUpBy,
  holdsUp,
  ITEM_MARKS,
  isDoubtful,
  itemStateName,
  needyFirst,
  proofInWords,
  remedyFor,
  whyStopped,
} from '../client/words/items.js';
import type { TaskEvent } from '../client.js';
import { flagLines } from '../protocol/flags.js';
import type { ItemRow } from '../protocol/items.js';
import { hasLanded, needsPerson } from '../protocol/tally.js';
import { counted, oneLine } from '../text/strings.js';
import type { Paint } from './output.js';

const SHOWN = { needs: 10, rows: 30, flags: 3, added: 5, goal: 100 };

type Stopped = Pick<ItemRow, 'id' | 'goal' | 'state' | 'task' | 'reason' | 'message' | 'approval'>;

function stoppedLines(item: Stopped, notes: (string | false | undefined)[], paint: Paint): string[] {
  const [colour, mark] = ITEM_MARKS[item.state];
  return [
    `${paint(colour, `${mark} ${item.id} ${itemStateName(item)}`)}: ${oneLine(item.goal, SHOWN.goal)}`,
    ...[whyStopped(item), ...notes].flatMap((note) => (note ? `    ${note}` : [])),
  ];
}

/** Lists the items that need the person, each with its command. */
export function needLines(backlog: string, items: ItemRow[], paint: Paint): string[] {
  const heldUp = heldUpBy(items);
  const needy = needyFirst(items, heldUp);
  const more = needy.length - SHOWN.needs;
  return [
    ...needy
      .slice(0, SHOWN.needs)
      .flatMap((item) => stoppedLines(item, [holdsUp(heldUp.get(item.id)), remedyFor(backlog, item)], paint)),
    ...(more > 0 ? [`… and ${more} more. To see them: dogged report ${backlog}`] : []),
  ];
}

/** A long list keeps the items at work, then those that stopped or raise a doubt, and then those that are next. */
function mostTelling(items: ItemRow[], most: number): ItemRow[] {
  const rank = (item: ItemRow): number => {
    if (item.state === 'working') return 0;
    if (item.state === 'blocked' || item.state === 'failed') return 1;
    return isDoubtful(item) ? 2 : hasLanded(item) ? 4 : 3;
  };
  const kept = new Set(items.toSorted((a, b) => rank(a) - rank(b)).slice(0, most));
  return items.filter((item) => kept.has(item));
}

/** Gives a row for each item, in the order of the list. */
export function itemTable(backlog: string, items: ItemRow[], columns: number | undefined, paint: Paint): string[] {
  const shown = mostTelling(items, SHOWN.rows);
  function column(cell: (item: ItemRow) => string): string[] {
    const texts = shown.map(cell);
    const width = Math.max(...texts.map(({ length }) => length));
    return texts.map((text) => text.padEnd(width && width + 2));
  }
  const ids = column(({ id }) => id);
  const states = column((item) => (hasLanded(item) ? `landed, ${proofInWords(item)}` : itemStateName(item)));
  const costs = column(({ usage }) => costInWords(usage));
  const goalWidth = columns ? Math.max(20, columns - `✓ ${ids[0]}${states[0]}${costs[0]}`.length - 1) : SHOWN.goal;
  const rows = shown.map((item, row) => {
    const [colour, mark] = ITEM_MARKS[item.state];
    const state = paint(isDoubtful(item) ? 'yellow' : colour, states[row] ?? '');
    return `${paint(colour, mark)} ${ids[row]}${state}${paint('dim', costs[row] ?? '')}${oneLine(item.goal, goalWidth)}`;
  });
  const more = items.length - shown.length;
  return more > 0 ? [...rows, paint('dim', `… and ${more} more. To see all: dogged report ${backlog} --html`)] : rows;
}

/** Items work at once, so each line names its item, and what an item's model says and runs is left to its own log. */
export function itemEventLines(event: Extract<TaskEvent, { type: 'item' }>, paint: Paint): string[] {
  const { item: id, task, commit, flags = [] } = event;
  const goal = oneLine(event.goal, SHOWN.goal);
  switch (event.event) {
    case 'started':
      return [paint('dim', `▸ ${id} ${event.usage ? 'goes on' : 'starts'}: ${goal}`)];
    case 'returned':
      return [`${paint('yellow', `↩ ${id} is sent back`)}: ${whyStopped(event)}`];
    case 'landed': {
      const facts = [proofInWords(event), commit?.slice(0, 7) ?? 'no change', costInWords(event.usage)];
      return [
        `${paint('green', `✓ ${id} landed`)}: ${goal} ${paint('dim', `(${facts.filter(Boolean).join(', ')})`)}`,
        ...flagLines(flags, SHOWN.flags).map((line) => paint('yellow', `    ⚑ ${line}`)),
      ];
    }
    case 'held':
    case 'blocked':
    case 'failed': {
      const item: Stopped = { ...event, id, state: event.event === 'failed' ? 'failed' : 'blocked' };
      const backlog = task?.slice(0, -id.length - 1);
      return stoppedLines(item, [backlog && needsPerson(item) && remedyFor(backlog, item)], paint);
    }
    default:
      return [];
  }
}

export function listedLines({ items }: Extract<TaskEvent, { type: 'listed' }>, paint: Paint): string[] {
  const lines =
    items.length > SHOWN.added
      ? [`+ ${counted(items.length, 'item')}`]
      : items.map(({ id, goal }) => `+ ${id}: ${oneLine(goal, SHOWN.goal)}`);
  return lines.map((line) => paint('dim', line));
}
