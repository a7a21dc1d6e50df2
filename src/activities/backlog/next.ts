/** Decides what a backlog does next: which items start, which one lands, or how it waits or ends. */
import { type Backlog, MAX_ITEMS, type NewItem } from '../../config/backlog/items.js';
import { itemsIn } from '../../journal/backlog.js';
import { type ItemRecord, idOfMessage, itemTaskId } from '../../journal/items.js';
import { endingOf, hold, loadSettings, mustHalt, readInbox } from '../../journal/steering.js';
import type { StoredTask } from '../../journal/task.js';
import { backstopMs, type Done, ended, waiting } from '../../protocol/halt.js';
import type { ItemOrigin } from '../../protocol/items.js';
import type { Ending } from '../../protocol/task.js';
import type { NextUp } from '../../protocol/workflow.js';
import { outOfFunds } from '../../task/limits.js';
import { clip } from '../../text/strings.js';
import type { OpenTask } from '../open-task.js';
import { waitWith } from './held.js';
import { addItem, bindingChecks, idFor, syncList } from './list.js';
import { journalItems } from './news.js';
import { isSplitting } from './own-task.js';
import { crewOf } from './pool/crew.js';
import { type Schedule, scheduleOf } from './schedule.js';
import { settleSplit, split } from './split.js';
import { awaitsHeldOut, failingAtTip, personsTip, uncheckedAtTip } from './tip.js';
import { objectionToWhole, reviewWhole, settleReview } from './whole.js';

/** At most this many items are added to make the checks, or the held-out checks, pass at the end. */
const MOST_ADDED = 2;
const RETRY_MS = 3000;

const ITEMS_LEFT: Ending = { stoppedBy: 'guardrail', reason: 'items_left' };
const LIST_FULL: Ending = {
  ...ITEMS_LEFT,
  message: `One more item is needed, but the list has its ${MAX_ITEMS}. Take some out of backlog.yaml, and resume.`,
};
const ALL_LANDED: Ending = { stoppedBy: 'success', reason: 'items_landed' };

/** Brings the journal up to date with the items, the person's orders and the list. The caller holds the family's lock. */
export async function takeStock(open: OpenTask): ReturnType<typeof syncList> {
  const { task } = open;
  const crew = crewOf(open);
  // The items come first, since what an order means for them depends on which have stopped.
  await journalItems(task, crew);
  const { seq } = task.state;
  await loadSettings(task);
  await readInbox(task);
  if (task.state.seq !== seq) await journalItems(task, crew);
  const list = await syncList(task);
  if (!task.settings.split) return list;
  await settleSplit(open);
  if ('fault' in list) return list;
  await settleReview(open);
  return syncList(task);
}

function scheduleNow({ task, tools }: OpenTask): Schedule<ItemRecord> {
  const { jobs = 1, approval } = task.settings;
  const isOutOfFunds = outOfFunds(tools.family.budgetOf(task)) !== undefined;
  return scheduleOf([...itemsIn(task).all.values()], { jobs, asksOfAll: approval.mode !== 'never', isOutOfFunds });
}

/** Once all the items have landed, this gives one more that the work needs, or else the ending. */
function afterTheLast(task: StoredTask, list: Backlog): NewItem | Ending {
  const items = itemsIn(task);
  const added = (origin: ItemOrigin, item: NewItem, otherwise: Ending): NewItem | Ending => {
    const number = items.landed.filter((each) => each.origin === origin).length + 1;
    const id = idFor(origin, number);
    return number > MOST_ADDED || items.all.has(id) ? otherwise : { ...item, id };
  };
  const [message] = items.unheard;
  if (message) return { id: idOfMessage(message), goal: message.text };
  const checks = failingAtTip(task, bindingChecks(task.settings, list, items)).map(({ command }) => command);
  if (checks.length > 0) {
    const goal = 'Make the checks pass\n\nAll the other items have landed. Do what is still missing for them to pass.';
    const message = `This check still fails: ${clip(checks.join('\n'), 1000)}`;
    return added('check', { goal, checks }, { stoppedBy: 'guardrail', reason: 'checks_failing', message });
  }
  if (items.tip?.heldOut !== false) return ALL_LANDED;
  const goal =
    'Make the held-out tests pass\n\nAll the other items have landed, but tests that you cannot see still fail.';
  return added(
    'holdout',
    { goal },
    { stoppedBy: 'guardrail', reason: 'unproven', message: 'The held-out checks fail.' },
  );
}

/** Gives the ending of a backlog that can do no more, or what it still has to do. */
export function whenIdle(
  open: OpenTask,
  list: Backlog,
): Ending | { held: ItemRecord } | { add: NewItem } | { reviews: true } | undefined {
  const { task, tools } = open;
  const { isBusy, stoppedAll } = scheduleNow(open);
  const { all, landed } = itemsIn(task);
  if (isBusy) return undefined;
  if (landed.length === all.size) {
    if (uncheckedAtTip(task, list).length > 0 || awaitsHeldOut(task)) return undefined;
    const last = afterTheLast(task, list);
    if ('goal' in last) return list.items.length < MAX_ITEMS ? { add: last } : LIST_FULL;
    const objection = last.stoppedBy === 'success' ? objectionToWhole(open) : undefined;
    return objection === 'due' ? { reviews: true } : (objection ?? last);
  }
  const { reason = 'items_left', message } = stoppedAll ?? {};
  const stoppedBy = reason.startsWith('max_') ? 'guardrail' : 'error';
  const held = [...all.values()].find(({ isOpen }) => isOpen);
  const stop = outOfFunds(tools.family.budgetOf(task)) ?? (stoppedAll && { stoppedBy, reason, message });
  return stop ?? (held ? { held } : ITEMS_LEFT);
}

async function isTipKnown(task: StoredTask, list: Backlog): Promise<boolean> {
  const isChecked = task.state.tip !== undefined && uncheckedAtTip(task, list).length === 0;
  return isChecked && !awaitsHeldOut(task) && !(await personsTip(task));
}

/** The checks are run first, so that the person hears of a broken one at once, and the splitter knows what fails. */
async function whileSplitting(open: OpenTask, isLanding: boolean): Promise<Done<NextUp>> {
  const { task } = open;
  if (isLanding) return waiting({ why: 'the checks', ms: backstopMs(task.state.at) });
  const isChecked = task.state.tip !== undefined && uncheckedAtTip(task, { items: [] }).length === 0;
  return isChecked ? split(open) : { value: { start: [], branch: {} } };
}

async function decide(open: OpenTask, isLanding: boolean): Promise<Done<NextUp>> {
  const { task } = open;
  const list = await task.folder.exclusively(() => takeStock(open));
  const halt = endingOf(task) ?? (task.folder.pausedAt() && (await mustHalt(task)));
  if (halt) return halt;
  if (isSplitting(task)) return whileSplitting(open, isLanding);
  if ('fault' in list) {
    await hold(task, { reason: 'bad_backlog', message: `${list.fault}\nThe backlog goes on once that is mended.` });
    return waiting({ why: 'the list', ms: Math.max(RETRY_MS, backstopMs(task.state.at)) });
  }

  const { start, land, isBusy } = scheduleNow(open);
  const needsTip = start.length > 0 || !isBusy;
  // While the branch is being checked, nothing is known of it. While an item lands, the tip before it serves.
  const mustCheck =
    needsTip &&
    (isLanding ? uncheckedAtTip(task, list).length > 0 || !task.state.tip : !(await isTipKnown(task, list)));
  const idle = isLanding || mustCheck ? undefined : whenIdle(open, list);
  if (idle && 'held' in idle) return waitWith(task, idle.held);
  if (idle && 'reviews' in idle) return reviewWhole(open);
  if (task.state.hold) await task.record({ type: 'resumed' });
  if (idle && 'add' in idle) {
    await task.folder.exclusively(() => addItem(task, idle.add));
    return { value: { start: [] } };
  }
  if (idle) return ended(idle);

  const crew = crewOf(open);
  const ids: string[] = [];
  for (const { id } of mustCheck ? [] : start) if (await crew.hasRoom(itemTaskId(task.settings.id, id))) ids.push(id);
  if (!isLanding && (land || mustCheck)) return { value: { start: ids, branch: { land: land?.id } } };
  if (ids.length > 0) return { value: { start: ids } };
  const unstarted = Object.values(task.state.children).find(
    (id) => crew.look(id).is === 'unstarted' && crew.launch(id),
  );
  if (start.length > 0 && !mustCheck) return waiting({ why: 'a free worker', ms: RETRY_MS, start: unstarted });
  return waiting({ why: 'the items', ms: backstopMs(task.state.at), start: unstarted });
}

/** With `isLanding`, the workflow is still busy with the branch. */
export function nextUp(open: OpenTask, isLanding: boolean): Promise<Done<NextUp>> {
  return open.effects.once('next', async () => endingOf(open.task) ?? decide(open, isLanding));
}
