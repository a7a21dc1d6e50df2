/** Says what a backlog's items need of a person, and counts them, in the same way wherever they are shown. */
import { counted } from '../text/strings.js';
import type { ItemRow } from './items.js';
import type { Reason } from './task.js';

type Counted = Pick<ItemRow, 'state' | 'reason'>;

/** An item that stopped for one of these reasons was stopped by the person, or with its whole backlog. */
const NOT_ITS_OWN: (Reason | undefined)[] = [
  'paused',
  'cancelled',
  'backlog_stopped',
  'max_cost',
  'max_tokens',
  'max_time',
];

/** Only the person's word can help an item that stopped for one of these reasons. `resume` takes up all others. */
const OWN_FAULTS: (Reason | undefined)[] = [
  'question',
  'blocked',
  'stuck',
  'checks_failing',
  'steps_open',
  'protected_changed',
  'unfinished',
  'unproven',
  'not_landed',
];

/** Work that only lacks its review needs no word. */
export const needsWord = ({ reason, lacksReview }: Pick<ItemRow, 'reason' | 'lacksReview'>): boolean =>
  OWN_FAULTS.includes(reason) && !(reason === 'unproven' && lacksReview);

/** Says whether an item goes on only if a person does something about it in particular. */
export const needsPerson = ({ state, reason }: Counted): boolean =>
  (state === 'blocked' || state === 'failed') && !NOT_ITS_OWN.includes(reason);

export const hasLanded = ({ state }: Counted): boolean => state === 'landed';

export const needYou = (count: number): string => `${count} ${count === 1 ? 'needs' : 'need'} you`;

/** Gives, for example, "9 of 12 items landed, 2 need you, 1 skipped". */
export function tallyOf(items: Counted[]): string {
  if (items.length === 0) return 'No items yet';
  const others = items.filter((item) => !needsPerson(item));
  const some = (words: string, ...states: Counted['state'][]): string | false => {
    const { length } = others.filter(({ state }) => states.includes(state));
    return length > 0 && `${length} ${words}`;
  };
  const parts = [
    `${items.filter(hasLanded).length} of ${counted(items.length, 'item')} landed`,
    others.length < items.length && needYou(items.length - others.length),
    some('at work', 'working'),
    some('waiting', 'waiting'),
    some('stopped', 'failed', 'blocked'),
    some('skipped', 'skipped'),
  ];
  return parts.filter(Boolean).join(', ');
}

/** A backlog that can do nothing else rests with the first of its items that waits for a person. This gives that item. */
export function askerIn({ reason }: { reason: Reason | null }, items: ItemRow[] = []): ItemRow | undefined {
  return items.find((item) => item.state === 'blocked' && item.reason === reason && needsPerson(item));
}
