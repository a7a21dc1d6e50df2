/** The sections of a backlog's report that tell of its items. */
import { flagLines } from '../../protocol/flags.js';
import type { ItemOrigin, ItemRow } from '../../protocol/items.js';
import { gradeInWords } from '../../protocol/report.js';
import { hasLanded, needsPerson } from '../../protocol/tally.js';
import { oneLine } from '../../text/strings.js';
import { startOf } from '../../text/subject.js';
import {
  costInWords,
  costOf,
  heldUpBy,
  holdsUp,
  isDoubtful,
  itemStateName,
  needyFirst,
  proofInWords,
  remedyFor,
  someIds,
  whyStopped,
} from '../words/items.js';
import { type Block, list, type Point, prose, quoted } from './blocks.js';

/** The lists are cut, since GitHub takes at most 65,536 characters for a pull request. */
const SHOWN = { needs: 20, landed: 40, left: 20, flags: 2, costliest: 3, goal: 120, answer: 500 };

const ADDED: Record<ItemOrigin, string | undefined> = {
  split: undefined,
  review: 'added by the reviewer',
  check: 'added for the check',
  holdout: 'added for the held-out check',
};

/** The facts come before the goal, so that no goal can pass for them. */
function lineOf({ id, goal, usage }: ItemRow, ...facts: (string | false | undefined)[]): string {
  return `${quoted(id)} (${[...facts, costInWords(usage)].filter(Boolean).join(', ')}): ${oneLine(goal, SHOWN.goal)}`;
}

export function whatNeedsYou(backlog: string, items: ItemRow[]): Block[] {
  const heldUp = heldUpBy(items);
  const pointOf = (item: ItemRow): Point => ({
    text: lineOf(item, itemStateName(item)),
    notes: [
      whyStopped(item),
      holdsUp(heldUp.get(item.id)),
      remedyFor(backlog, item, quoted),
      item.state === 'failed' && item.task && `To read its work: ${quoted(`dogged report ${item.task}`)}`,
    ].flatMap((note) => note || []),
  });
  return list(needyFirst(items, heldUp).map(pointOf), SHOWN.needs);
}

function gradesOf(landed: ItemRow[]): string {
  return (['tested', 'reviewed', 'checked', undefined] as const)
    .flatMap((grade) => {
      const { length } = landed.filter(({ proof }) => proof === grade);
      return length > 0 ? `${length} ${grade ? gradeInWords(grade) : 'unchecked'}` : [];
    })
    .join('; ');
}

/** The items that raise a doubt come first, so that a long list never hides one. */
export function whatLanded(items: ItemRow[], withDescriptions = false): Block[] {
  const landed = items.filter(hasLanded).sort((a, b) => Number(isDoubtful(b)) - Number(isDoubtful(a)));
  const pointOf = (item: ItemRow): Point => ({
    told: withDescriptions ? startOf(item.answer ?? '', SHOWN.answer) : undefined,
    text: lineOf(
      { ...item, goal: item.title ?? item.goal },
      proofInWords(item),
      item.commit?.slice(0, 7) ?? 'no change',
      item.returns > 0 && `sent back ${item.returns === 1 ? 'once' : `${item.returns} times`}`,
      item.origin && ADDED[item.origin],
    ),
    notes: flagLines(item.flags ?? [], SHOWN.flags).map((line) => `Flag: ${line}`),
    isDoubt: isDoubtful(item),
    isDrawn: !isDoubtful(item),
  });
  if (landed.length === 0) return prose('text', 'Nothing.');
  return [...prose('text', `${gradesOf(landed)}.`), ...list(landed.map(pointOf), SHOWN.landed)];
}

export function whatDidNotLand(backlog: string, items: ItemRow[]): Block[] {
  const causes = new Map(items.map((item): [ItemRow, string[]] => [item, []]));
  for (const [id, held] of heldUpBy(items)) for (const item of held) causes.get(item)?.push(id);
  const pointOf = (item: ItemRow): Point => {
    const awaited = causes.get(item) ?? [];
    const hasStopped = item.state === 'blocked' || item.state === 'failed';
    const why =
      awaited.length > 0 ? `held up by ${someIds(awaited)}` : item.state === 'skipped' && 'the backlog stopped first';
    const isOwnStop = item.reason === 'paused' || item.reason === 'cancelled';
    return {
      text: lineOf(item, itemStateName(item), why),
      notes: hasStopped ? [whyStopped(item), ...(isOwnStop ? [remedyFor(backlog, item, quoted)] : [])] : [],
    };
  };
  const needy = items.filter(needsPerson);
  const rest = items.filter((item) => !hasLanded(item) && !needsPerson(item));
  const started = rest.filter(({ task }) => task);
  return [
    ...prose('text', needy.length > 0 && `As above: ${someIds(needy.map(({ id }) => id))}.`),
    ...list([...started, ...rest.filter(({ task }) => !task)].map(pointOf), SHOWN.left),
  ];
}

export function costOfItems(items: ItemRow[]): Block[] {
  const paid = items.filter((item) => costOf(item) > 0).sort((a, b) => costOf(b) - costOf(a));
  if (paid.length <= SHOWN.costliest) return [];
  const costliest = paid.slice(0, SHOWN.costliest).map(({ id, usage }) => `${quoted(id)} ${costInWords(usage)}`);
  const median = costInWords(paid[Math.floor(paid.length / 2)]?.usage);
  return prose('text', `The median item took ${median}. The costliest: ${costliest.join(', ')}.`);
}
