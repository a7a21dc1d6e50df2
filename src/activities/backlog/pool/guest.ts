/**
 * The guest's side. The backlog has a stand-in here, with this worker's settings and a clone of its own, and the items are
 * ordinary ones below that. Each visit of the owner's brings the stand-in up to date, and is answered with the items' news.
 */
import { isDeepStrictEqual } from 'node:util';
import { withoutCredentials } from '../../../config/forgetting.js';
import { ItemSettings } from '../../../config/item-settings.js';
import { withNamedHosts } from '../../../config/reach.js';
import type { TaskSettings } from '../../../config/task-settings.js';
import type { TaskFolder } from '../../../journal/folder.js';
import { linesFrom, readTail } from '../../../journal/read.js';
import { saveStandIn, standInOf } from '../../../journal/stand-in.js';
import { readRecord, replaceFile } from '../../../os/files.js';
import { discard } from '../../../pools/guests.js';
import type { Member } from '../../../pools/member.js';
import { checkProtected } from '../../../pools/settings.js';
import { UsageError } from '../../../protocol/errors.js';
import type { Draft } from '../../../protocol/journal.js';
import type { TaskState } from '../../../protocol/state.js';
import type { Limits } from '../../../protocol/task.js';
import { createItem, discardItem, retireItem } from '../local-crew.js';
import { bring } from './commits.js';
import { digestOf, linesAfter } from './journals.js';
import type { Ask, Orders, TaskNews, Terms, Visit, Visited } from './protocol.js';

const stateIn = ({ journal }: TaskFolder): TaskState => readTail(journal).state;

/** Clones the repository the first time. A stand-in that an earlier backlog of this id left is removed. */
async function standIn(
  member: Member,
  { id, run, owner, request, start }: Visit,
  signal: AbortSignal,
): Promise<TaskFolder> {
  const folder = member.settings.store.folder(id);
  if (folder.exists() && !standInOf(folder)) throw new UsageError(`A worker has another task named "${id}".`);
  if (folder.exists() && folder.settings().pool?.run === run) return folder;
  if (folder.exists()) await discard(member.settings, folder);
  const fromStart = { ...request, options: { ...request.options, ref: start, push: undefined, backlog: '' } };
  const settings = await member.keepingSlots(member.prepare(id, run, fromStart, signal));
  return member.settings.store.create(settings, {
    open: false,
    fill: (path) => saveStandIn({ path }, { worker: owner }),
  });
}

/** The family's limits are the owner's, unless this worker was given lower ones. */
function lowerOf({ limits, costFrom }: TaskSettings, owners: Limits): Limits {
  const lower = (own: number | undefined, theirs: number | undefined): number | undefined =>
    own === undefined || theirs === undefined ? (own ?? theirs) : Math.min(own, theirs);
  return {
    turns: Math.min(limits.turns, owners.turns),
    tokens: lower(limits.tokens, owners.tokens),
    cost: lower(costFrom === 'default' ? undefined : limits.cost, owners.cost),
    seconds: lower(limits.seconds, owners.seconds),
  };
}

async function takeTerms(member: Member, backlog: TaskFolder, terms: Terms, isAtWork: boolean): Promise<void> {
  const before = backlog.settings();
  // A restart gives the stand-in this worker's own limits again, so what it has now is a part of the digest.
  const digestWith = ({ limits }: TaskSettings): string => digestOf(JSON.stringify([terms, limits]));
  const isCurrent = !before.forgotten && standInOf(backlog)?.terms === digestWith(before);
  if (isCurrent || !isAtWork) return;
  const { bounds, limits, hosts, allowed = [], ...work } = terms;
  await checkProtected(before.workspace, [...Object.keys(work.protect), ...(work.protectGlobs ?? [])]);
  const own = await member.settings.renewed({ ...before, ...work }, bounds);
  const kinds = [...new Set([...(own.allowed ?? []), ...allowed])];
  // A sender can name single hosts. Only this worker's owner can open more.
  const named = hosts.filter((host) => !host.includes('*'));
  await backlog.exclusively(() => {
    backlog.saveSettings(withNamedHosts({ ...own, limits: lowerOf(own, limits), allowed: kinds }, named));
    saveStandIn(backlog, { terms: digestWith(backlog.settings()) });
  });
}

/** The stand-in's journal has only what an item reads there: the tip, and what the rest of the family has used. */
function takeProgress(backlog: TaskFolder, { id, tip, usage, items }: Visit): void {
  const state = stateIn(backlog);
  const ids = items.map(({ work }) => work.id);
  if (isDeepStrictEqual([state.tip, state.usage, Object.values(state.children)], [tip, usage, ids])) return;
  const [first] = linesFrom(backlog.journal, 0);
  const drafts: Draft[] = [
    ...ids.map((task): Draft => ({ type: 'item', event: 'started', item: task.slice(id.length + 1), goal: '', task })),
    { type: 'tip', commit: tip, outcomes: [] },
    { type: 'spent', usage },
  ];
  const entries = [first?.entry, ...drafts.map((draft, index) => ({ ...draft, seq: index + 2, at: Date.now() }))];
  replaceFile(backlog.journal, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
}

async function takeItem(
  member: Member,
  ask: Ask,
  backlog: TaskFolder,
  visit: Visit,
  item: Visit['items'][number],
): Promise<void> {
  const { work, start, isNew, isRetired } = item;
  const { store } = member.settings;
  const folder = store.folder(work.id);
  if (work.itemOf !== backlog.id || !work.id.startsWith(`${backlog.id}.`))
    throw new UsageError(`${work.id} is no item of ${backlog.id}.`);
  if (folder.exists() && folder.above()[0]?.id !== backlog.id)
    throw new UsageError(`A worker has another task named "${work.id}".`);
  if (isRetired) return retireItem(folder, console.error).catch(console.error);
  if (folder.exists()) {
    const own = ItemSettings.parse(readRecord(folder.file('settings.json')));
    const after = { ...own, checks: work.checks, excused: work.excused };
    if (!isDeepStrictEqual(own, after)) await backlog.exclusively(() => folder.saveSettings(after));
    return;
  }
  if (!isNew) throw new UsageError('Its task was removed from its worker.');
  const settings = backlog.settings();
  await bring(ask, visit.owner, settings, start, [visit.start, visit.tip]);
  // The clone is this backlog's alone, so whatever is in the way was left by a crash.
  await discardItem(settings, work.id);
  await member.keepingSlots(createItem(store, backlog, work, start));
}

/** Gives the keys of the orders, each of which is carried out once. */
function obey(folder: TaskFolder, { messages, cancel, isPaused }: Orders, visit: Visit, delivered: string[]): string[] {
  const keyOf = (name: string | number): string => `${folder.id} ${name}`;
  const fresh = messages.filter(({ name }) => !delivered.includes(keyOf(name)));
  const { result, hold } = stateIn(folder);
  const goesOn = !result || messages.length > 0;
  if (fresh.length > 0) folder.markOpen();
  if (goesOn && (isPaused || folder.pausedAt())) folder.setPaused(isPaused);
  for (const { name, message } of fresh) folder.inbox.post(message, name);
  const isCancelled = cancel && !delivered.includes(keyOf(cancel.at)) && (!result || !folder.inbox.isEmpty());
  if (isCancelled) folder.requestCancel(cancel.message);
  const mustHear = !result && (!folder.isOpen() || (!hold && (isPaused || visit.isPaused)));
  if (fresh.length > 0 || isCancelled || mustHear) folder.ring();
  return [...messages.map(({ name }) => name), ...(cancel ? [cancel.at] : [])].map(keyOf);
}

function newsOf(folder: TaskFolder, orders: Orders | undefined): TaskNews {
  // These are read in the order opposite to that in which the task writes them.
  const isOpen = folder.isOpen();
  const waiting = folder.inbox.read().map(({ name }) => name);
  const lines = linesAfter(folder, orders?.copied);
  const { ancestors, goal } = folder.settings();
  const read = orders?.messages.map(({ name }) => name).filter((name) => !waiting.includes(name)) ?? [];
  const commit = ancestors.length === 0 ? stateIn(folder).result?.commit?.id : undefined;
  return { id: folder.id, ancestors, goal, read, isOpen, commit, ...lines };
}

/** A sub-task is told of from when its parent waits for it, until the owner has had its ending. */
function familyOf(folder: TaskFolder, visit: Visit): TaskFolder[] {
  const ids = [...Object.values(stateIn(folder).children), ...visit.orders.map(({ id }) => id)];
  const below = folder.others([...new Set(ids)]).filter((each) => each.above().at(-1)?.id === folder.id);
  return [folder, ...below.flatMap((child) => familyOf(child, visit))];
}

async function host(member: Member, ask: Ask, visit: Visit, signal: AbortSignal): Promise<Visited> {
  const backlog = await standIn(member, visit, signal);
  const here = backlog.others(visit.items.map(({ work }) => work.id));
  const isAtWork =
    visit.items.some(({ isNew }) => isNew) ||
    visit.orders.some(({ messages }) => messages.length > 0) ||
    here.some((item) => item.isOpen());
  await takeTerms(member, backlog, visit.terms, isAtWork);
  const { tip = visit.start } = stateIn(backlog);
  if (tip !== visit.tip) await bring(ask, visit.owner, backlog.settings(), visit.tip, [visit.start, tip]);
  takeProgress(backlog, visit);
  if (visit.isPaused !== (backlog.pausedAt() !== undefined)) backlog.setPaused(visit.isPaused);

  const refusals: Visited['refusals'] = [];
  for (const item of visit.items)
    await takeItem(member, ask, backlog, visit, item).catch((error) => {
      if (!(error instanceof UsageError)) throw error;
      refusals.push({ id: item.work.id, message: error.message });
    });
  const ids = visit.items.map(({ work }) => work.id).filter((id) => !refusals.some((each) => each.id === id));
  return backlog.exclusively(() => {
    const tasks = backlog.others(ids).flatMap((item) => familyOf(item, visit));
    const ordersOf = ({ id }: TaskFolder): Orders | undefined => visit.orders.find((orders) => orders.id === id);
    const { delivered: before = [] } = standInOf(backlog) ?? {};
    const delivered = tasks.flatMap((task) => {
      const orders = ordersOf(task);
      return orders ? obey(task, orders, visit, before) : [];
    });
    if (!isDeepStrictEqual(delivered, before)) saveStandIn(backlog, { delivered });
    const news = tasks.map((task) => newsOf(task, ordersOf(task)));
    // An order that was given to an item here has left word for the backlog, which learns of it from the item's journal.
    if (backlog.isOpen()) backlog.inbox.remove(backlog.inbox.read());
    backlog.markClosed();
    const settings = backlog.settings();
    if (!settings.forgotten && backlog.markedOpenBelow().length === 0)
      backlog.saveSettings(withoutCredentials(settings));
    return { tasks: news, refusals };
  });
}

/** What keeps the whole backlog from working here, such as a clone that fails, refuses the items that have yet to begin. */
export function receive(member: Member, ask: Ask, visit: Visit, signal: AbortSignal): Promise<Visited> {
  return host(member, ask, visit, signal).catch((error) => {
    const { store } = member.settings;
    const isHere = (id: string): boolean => store.folder(id).above()[0]?.id === visit.id;
    const missing = visit.items.filter(({ work }) => !isHere(work.id));
    if (!(error instanceof UsageError) || missing.length === 0) throw error;
    return { tasks: [], refusals: missing.map(({ work }) => ({ id: work.id, message: error.message })) };
  });
}
