/** Puts a backlog's items into words, in the same way for the terminal and the report. Every text is printable. */
import type { Usage } from '../../protocol/conversation.js';
import { flagCount } from '../../protocol/flags.js';
import type { ItemRow } from '../../protocol/items.js';
import { needsPerson, needsWord } from '../../protocol/tally.js';
import type { ItemState, Reason } from '../../protocol/task.js';
import { counted, labelOf, oneLine, someOf } from '../../text/strings.js';
import { amount, type StateColour } from './format.js';

const NAMED_ITEMS = 4;
const MESSAGE_CHARS = 600;

export const ITEM_MARKS: Record<ItemState, [StateColour, string]> = {
  landed: ['green', '✓'],
  working: ['cyan', '●'],
  waiting: ['dim', '○'],
  blocked: ['yellow', '?'],
  failed: ['red', '✗'],
  skipped: ['dim', '–'],
};

const STOPS: Partial<Record<Reason, string>> = {
  question: 'asks you',
  approval: 'needs approval',
  blocked: 'gave up',
  paused: 'paused',
  cancelled: 'cancelled',
  unproven: 'unproven',
  not_landed: 'could not land',
  share_spent: 'spent its share',
  backlog_stopped: 'stopped',
  max_cost: 'stopped',
  max_tokens: 'stopped',
  max_time: 'stopped',
};

export function itemStateName({ state, reason }: Pick<ItemRow, 'state' | 'reason'>): string {
  if (state === 'working') return 'at work';
  return ((state === 'blocked' || state === 'failed') && reason && STOPS[reason]) || state;
}

/** Gives dollars if the prices are known, and otherwise tokens. */
export function costInWords(usage: Usage | undefined): string {
  if (!usage?.inputTokens) return '';
  const { cost, inputTokens, outputTokens } = usage;
  if (cost === undefined) return `${amount(inputTokens + outputTokens)} tokens`;
  return cost > 0 && cost < 0.005 ? '<$0.01' : `$${cost.toFixed(2)}`;
}

export const costOf = ({ usage }: ItemRow): number =>
  usage ? (usage.cost ?? usage.inputTokens + usage.outputTokens) : 0;

/** Says how well a landed item is proved. */
export function proofInWords({ proof, flags = [] }: Pick<ItemRow, 'proof' | 'flags'>): string {
  return [proof ?? 'unchecked', flags.length > 0 && counted(flagCount(flags), 'flag')].filter(Boolean).join(', ');
}

/** Says whether the person should look at a landed item before they merge it. */
export const isDoubtful = ({ state, proof, flags = [] }: ItemRow): boolean =>
  state === 'landed' && (flags.length > 0 || proof === undefined || proof === 'checked');

/** Gives what a stopped item said or asked, or else what stopped it. */
export function whyStopped({ reason, message, approval }: Pick<ItemRow, 'reason' | 'message' | 'approval'>): string {
  if (approval) return oneLine(`${labelOf(approval)} (it is asked because ${approval.why})`, MESSAGE_CHARS);
  if (reason === 'backlog_stopped') return 'The backlog stopped before it could land.';
  return oneLine(message || `${reason ?? 'stopped'}`.replaceAll('_', ' '), MESSAGE_CHARS);
}

/** Gives the command with which a stopped item goes on. `quoted` marks it as code. */
export function remedyFor(
  backlog: string,
  { task, reason, lacksReview }: Pick<ItemRow, 'task' | 'reason' | 'lacksReview'>,
  quoted = (command: string): string => command,
): string {
  if (task && reason === 'approval')
    return `To decide: ${quoted(`dogged approve ${task}`)}, or ${quoted(`dogged deny ${task} "why"`)}`;
  if (task && needsWord({ reason, lacksReview })) return `To answer: ${quoted(`dogged say ${task} "…"`)}`;
  const goesOnAlone = lacksReview || reason === 'paused' || reason === 'cancelled';
  return `To go on: ${quoted(`dogged resume ${goesOnAlone && task ? task : backlog}`)}`;
}

/** Says what became of an item in its backlog. Its own task may have ended well, and its work still not have landed. */
export function fateOfItem(backlog: string, item: ItemRow, quoted?: (command: string) => string): string {
  const { state, commit } = item;
  if (state === 'landed') return `It landed in ${backlog}, ${commit ? `as ${commit.slice(0, 7)}` : 'with no change'}.`;
  if (state === 'working' || state === 'waiting') return `It has yet to land in ${backlog}.`;
  const why = item.reason === 'not_landed' || item.reason === 'backlog_stopped' ? ` ${whyStopped(item)}` : '';
  return `It has not landed in ${backlog}.${why}\n${remedyFor(backlog, item, quoted)}`;
}

export function dependantsOf<Item extends Pick<ItemRow, 'id' | 'after'>>(items: Item[]): Map<string, Item[]> {
  const dependants = new Map(items.map(({ id }): [string, Item[]] => [id, []]));
  for (const item of items) for (const id of new Set(item.after)) dependants.get(id)?.push(item);
  return dependants;
}

/** Gives, for each item that has stopped, all those that cannot start until it lands, however far down the order. */
export function heldUpBy(items: ItemRow[]): Map<string, ItemRow[]> {
  const dependants = dependantsOf(items);
  const below = (id: string): ItemRow[] => {
    const found = new Set(dependants.get(id));
    // A set that grows while it is walked visits its new members too.
    for (const item of found) for (const next of dependants.get(item.id) ?? []) found.add(next);
    return [...found].filter(({ state }) => state === 'waiting' || state === 'skipped');
  };
  const stopped = items.filter(({ state }) => state === 'blocked' || state === 'failed');
  return new Map(stopped.map(({ id }) => [id, below(id)]));
}

/** Lists the items that need the person. Those that hold up the most come first. */
export function needyFirst(items: ItemRow[], heldUp: Map<string, ItemRow[]>): ItemRow[] {
  const weightOf = ({ id }: ItemRow): number => heldUp.get(id)?.length ?? 0;
  return items.filter(needsPerson).sort((a, b) => weightOf(b) - weightOf(a));
}

export const someIds = (ids: string[]): string => someOf(ids, NAMED_ITEMS);

export const holdsUp = (held: ItemRow[] = []): string | undefined =>
  held.length > 0 ? `It holds up ${counted(held.length, 'item')}: ${someIds(held.map(({ id }) => id))}.` : undefined;
