/** Journals what has happened to a backlog's open items since it last looked. */

import { personsFolderOf } from '../../config/task-settings.js';
import { itemsIn } from '../../journal/backlog.js';
import { toldOf } from '../../journal/description.js';
import { type ItemRecord, isCommonCause, itemTaskId } from '../../journal/items.js';
import { runNotifyCommand, whereAndCost } from '../../journal/notify.js';
import type { StoredTask } from '../../journal/task.js';
import type { ItemEvent } from '../../protocol/items.js';
import { clip } from '../../text/strings.js';
import { isDone } from '../../verdict/judge.js';
import type { Crew, Seen } from './crew.js';
import { listIn } from './list.js';

const ANSWER_CHARS = 600;
const MESSAGE_CHARS = 2000;
const KEPT_FLAGS = 20;

export type News = Omit<ItemEvent, 'item' | 'goal'>;

/** An item that has stopped for its own reasons is told to the person at once, while the others go on. */
export async function journalNews(task: StoredTask, { id, goal, task: known }: ItemRecord, news: News): Promise<void> {
  await task.record({ type: 'item', item: id, goal, task: known, ...news });
  const { event, reason, message, answer, flags } = news;
  const { notify } = task.settings;
  const isOwnStop = reason && !isCommonCause(reason) && reason !== 'backlog_stopped' && reason !== 'cancelled';
  if (!notify || !isOwnStop || (event !== 'failed' && event !== 'blocked')) return;
  const about = {
    id: itemTaskId(task.settings.id, id),
    goal,
    workspace: personsFolderOf(task.settings),
    itemOf: task.settings.id,
  };
  const facts = task.mask.record({ stoppedBy: 'guardrail' as const, reason, message, answer, flags });
  await runNotifyCommand(notify, about, { ...facts, ...whereAndCost(task, about.id) });
}

/** Gives what a row keeps of an item's result. */
export function factsOf({ result, facts }: Extract<Seen, { result: unknown }>): Omit<News, 'event'> {
  const { description, flags, proof } = result;
  const accounts = description ? [description.text || description.title, ...description.followUps.map(toldOf)] : [];
  const isDescribed = description && ['success', 'model'].includes(result.stoppedBy);
  const answer = isDescribed ? accounts.join('\n\n') : result.answer;
  return {
    ...facts,
    title: description?.title,
    answer: answer.trim().slice(0, ANSWER_CHARS).toWellFormed(),
    flags: flags.slice(0, KEPT_FLAGS),
    proof,
  };
}

/** `isStopping` says that the backlog is ending, so that a cancel is no fault of the item's. */
export function newsOf(row: ItemRecord, seen: Seen, isStopping: boolean): News | undefined {
  if (!('result' in seen)) {
    if (seen.refusal) return { event: 'failed', reason: 'not_accepted', message: seen.refusal };
    if (seen.is === 'removed') return { event: 'failed', reason: 'cancelled', message: 'Its task was removed.' };
    return row.state === 'working' && !row.isProved ? undefined : { event: 'started' };
  }
  const { stoppedBy, reason, approval } = seen.result;
  const message = seen.result.message && clip(seen.result.message, MESSAGE_CHARS);
  if (seen.is === 'held') {
    const isKnown = row.reason === reason && row.approval?.id === approval?.id && row.state === 'blocked';
    return isKnown ? undefined : { event: 'held', reason, message, approval };
  }
  const facts = factsOf(seen);
  if (isStopping && (stoppedBy === 'cancelled' || isDone(seen.result)))
    return { ...facts, event: 'failed', reason: 'backlog_stopped' };
  if (isDone(seen.result))
    return row.isProved && row.resumption === facts.resumption ? undefined : { ...facts, event: 'proved' };
  return { ...facts, event: reason === 'blocked' ? 'blocked' : 'failed', reason, message };
}

/** A check that the model wrote, and that passed before any work, proves nothing. */
function hasOnlyModelChecks({ settings, folder }: StoredTask, id: string): boolean {
  const list = listIn(folder);
  const item = 'items' in list ? list.items.find((each) => each.id === id) : undefined;
  return (
    !!item?.modelChecks.length &&
    [...settings.checks, ...item.checks].every((check) => item.modelChecks.includes(check))
  );
}

export async function journalItems(task: StoredTask, crew: Crew, isStopping = false): Promise<void> {
  const items = itemsIn(task);
  for (const { id, state, isOpen, usage } of [...items.all.values()]) {
    // An item whose commit is the tip has landed, and its landing has only to say so.
    if ((!isOpen && state !== 'working') || items.tip?.item === id) continue;
    const rowNow = (): ItemRecord => itemsIn(task).all.get(id) as ItemRecord;
    const own = itemTaskId(task.settings.id, id);
    // The person has followed up an item that had ended.
    if (!isOpen) await journalNews(task, rowNow(), { event: 'started', task: own, usage });
    const news = newsOf(rowNow(), crew.look(own), isStopping);
    const provesNothing = news?.proof === 'checked' && hasOnlyModelChecks(task, id);
    if (news) await journalNews(task, rowNow(), provesNothing ? { ...news, proof: undefined } : news);
  }
}
