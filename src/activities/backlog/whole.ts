/** When all the items of a split goal have landed, the reviewer holds the whole against that goal. Its findings become items. */
import type { NewItem } from '../../config/backlog/items.js';
import { appendItems } from '../../config/backlog/stored.js';
import { isReviewed } from '../../config/task-settings.js';
import { itemsIn } from '../../journal/backlog.js';
import type { ItemRecord } from '../../journal/items.js';
import type { StoredTask } from '../../journal/task.js';
import { failpoint } from '../../os/failpoint.js';
import type { Review } from '../../protocol/evidence.js';
import { flagLines, rankedFlags } from '../../protocol/flags.js';
import type { Halt } from '../../protocol/halt.js';
import type { Draft, EntryOf } from '../../protocol/journal.js';
import { bulleted } from '../../protocol/report.js';
import type { Ending } from '../../protocol/task.js';
import { clip, oneLine } from '../../text/strings.js';
import type { OpenTask } from '../open-task.js';
import { fromThePerson } from './brief.js';
import { idFor } from './list.js';
import { attend, finishing, isFinished, type OwnWork, ownTask, stopOf } from './own-task.js';
import { installsFor } from './tip.js';

/** Findings become items this many times, and as many again once the person tells the backlog to go on. */
const MOST_RETURNS = 3;
const MOST_NEW_ITEMS = 10;
const FLAG_LINES = 30;

const nameOf = (number: number): string => `review${number}`;

/** Gives the number of the review that is under way, or that is next. */
function currentNumber(task: StoredTask): number {
  let number = 1;
  while (isFinished(task, nameOf(number))) number++;
  return number;
}

const lastEndingOf = ({ journal }: StoredTask): number => journal.last('result')?.seq ?? 0;

/** A refusal that ended the backlog is not held against it when the person tries again. */
function verdictOnTip(task: StoredTask): EntryOf<'review'> | undefined {
  const review = task.journal.last('review');
  const landedAt = itemsIn(task).landed.at(-1)?.seq ?? 0;
  if (!review || review.tree !== task.state.tip || review.seq < landedAt) return undefined;
  return review.verdict === 'accepted' || review.seq > lastEndingOf(task) ? review : undefined;
}

/** The last item takes whatever findings are over. */
export function itemsFor(findings: string[], review: number): NewItem[] {
  const firsts = findings.slice(0, MOST_NEW_ITEMS);
  return firsts.map((finding, index) => {
    const more = index === firsts.length - 1 ? findings.slice(MOST_NEW_ITEMS) : [];
    const goal = [
      finding,
      more.length > 0 && `And also:\n${bulleted(more)}`,
      'A reviewer found this in the work that has landed. Mend it. If it is wrong, or mended already, change nothing and say why.',
    ];
    return { id: `${idFor('review', review)}-${index + 1}`, goal: goal.filter(Boolean).join('\n\n') };
  });
}

function addFindings(task: StoredTask, { findings }: Review, number: number): void {
  const since = lastEndingOf(task);
  const refusals = task.journal.entries.filter(
    (entry) => entry.type === 'review' && entry.verdict === 'refused' && entry.seq > since,
  );
  if (refusals.length < MOST_RETURNS) appendItems(task.folder.path, itemsFor(findings, number));
  failpoint('findings-added');
}

/**
 * Takes in the verdict of a review that has ended. A review of a commit that is no longer the tip is stopped, and counts for
 * nothing. The caller holds the family's lock, and has seen that the list can be read.
 */
export async function settleReview(open: OpenTask): Promise<void> {
  const { task, tools } = open;
  const number = currentNumber(task);
  const reviewer = ownTask(task, nameOf(number));
  if (!reviewer) return;
  const { result, proof, owner } = tools.family.stateOf(reviewer.id);
  const isOutdated = reviewer.settings().reviewed !== task.state.tip;
  if (!result && isOutdated && owner && !reviewer.stop()) {
    reviewer.requestCancel('More work has landed, so the whole is reviewed again.');
    reviewer.ring();
  }
  const review = !isOutdated && proof?.review?.verdict !== 'none' ? proof?.review : undefined;
  const isOver = result ? isOutdated || review !== undefined : isOutdated && !owner;
  if (!isOver) return;
  if (review?.verdict === 'refused') addFindings(task, review, number);
  const status = !review ? 'cancelled' : review.verdict === 'accepted' ? 'success' : 'error';
  const verdict: Draft[] = review ? [{ type: 'review', turn: 0, tree: task.state.tip, ...review }] : [];
  await task.record(
    ...verdict,
    finishing(open, nameOf(number), { name: 'review', subject: 'the whole, against the goal', status }),
  );
}

const unproven = (task: StoredTask, why: string, findings: string[]): Ending => ({
  stoppedBy: 'guardrail',
  reason: 'unproven',
  message: [why, clip(bulleted(findings), 4000), `To try again: dogged resume ${task.settings.id}`]
    .filter(Boolean)
    .join('\n'),
});

/** Gives `due` if the whole awaits its review, the ending if that stands in the way, and otherwise undefined. */
export function objectionToWhole(open: OpenTask): Ending | 'due' | undefined {
  const { task, tools } = open;
  const { settings } = task;
  if (!settings.split || !isReviewed({ ...settings, reviewsAlone: true })) return undefined;
  const given = verdictOnTip(task);
  if (given?.verdict === 'accepted') return undefined;
  if (given) return unproven(task, 'The reviewer finds that the whole does not meet the goal.', given.findings);

  const name = nameOf(currentNumber(task));
  const reviewer = ownTask(task, name);
  const stop = reviewer?.settings().reviewed === task.state.tip ? stopOf(open, name) : undefined;
  if (!reviewer || !stop) return 'due';
  const { review } = tools.family.stateOf(reviewer.id).proof ?? {};
  if (!review) return { ...stop, message: ['The whole was not reviewed.', stop.message].filter(Boolean).join(' ') };
  if (review.verdict !== 'none') return 'due';
  return unproven(task, `The reviewer gave no verdict on the whole: ${review.why}`, review.findings);
}

const lineOn = ({ id, goal, answer = '', commit }: ItemRecord): string =>
  `${id}: ${goal}\n  ${commit ? 'Its' : 'It changed nothing, and its'} agent said: ${oneLine(answer, 300)}`;

function workOf(task: StoredTask): OwnWork {
  const { goal, checks } = task.settings;
  const { landed, messages, tip } = itemsIn(task);
  const flags = flagLines(rankedFlags(landed.flatMap(({ flags = [] }) => flags)), FLAG_LINES);
  const installs = installsFor(task.settings, tip?.dependencies);
  const refusal = task.state.proof?.refusal;
  const brief = [
    'A model split the goal into items, and each was done by another agent. The list may have left something out, so judge the whole against the goal itself, and see that the parts fit. Each finding goes to an agent of its own, so it must make sense alone.',
    ...fromThePerson(messages),
    checks.length > 0 ? `The person's checks pass:\n${checks.join('\n')}` : 'The person gave no check.',
    installs.length > 0 && `Your copy needs this before the project can run: ${installs.join(' && ')}`,
    refusal &&
      `An earlier review refused the whole. Accept only if you see that each finding is mended or wrong:\n${bulleted(refusal.findings)}`,
    flags.length > 0 && `The items have these flags:\n${bulleted(flags)}`,
    `These items have landed:\n${bulleted(landed.map(lineOn))}`,
  ];
  return { role: 'review', goal, brief: brief.filter(Boolean).join('\n\n'), reviewed: task.state.tip };
}

export const reviewWhole = (open: OpenTask): Promise<Halt> =>
  attend(open, nameOf(currentNumber(open.task)), () => workOf(open.task));
