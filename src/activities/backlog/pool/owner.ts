/**
 * The owner's side. It visits each guest that has open items: it brings the orders that wait in their stand-ins, and takes
 * back what their journals have gained. All that a visit goes by is on disk, so either worker may die at any point.
 */
import { existsSync } from 'node:fs';
import { ItemSettings } from '../../../config/item-settings.js';
import { SETTINGS_VERSION } from '../../../config/task-settings.js';
import type { TaskFolder } from '../../../journal/folder.js';
import { maskOf } from '../../../journal/secrets.js';
import { isStandIn, saveStandIn, standInOf } from '../../../journal/stand-in.js';
import { failpoint } from '../../../os/failpoint.js';
import { readRecord } from '../../../os/files.js';
import { requestOf } from '../../../pools/backlog.js';
import { UsageError } from '../../../protocol/errors.js';
import { TaskId } from '../../../protocol/task.js';
import { usageSince } from '../../../protocol/usage.js';
import { forgetIfEnded } from '../../../task/forget.js';
import type { Family } from '../../../tools/tool.js';
import { renewChecks } from '../catch-up.js';
import { bring } from './commits.js';
import { addLines, copiedIn } from './journals.js';
import { type Ask, type Orders, SentWork, type TaskNews, type Visit, Visited } from './protocol.js';

/** One guest's items of one backlog. */
export interface Stay {
  backlog: TaskFolder;
  worker: string;
  items: TaskFolder[];
  /** These are the items and their sub-tasks. */
  tasks: TaskFolder[];
}

/** A stand-in is marked open for as long as its guest has something to do or to tell. */
export function staysIn({ store }: Family): Stay[] {
  const stays = new Map<string, Stay>();
  for (const folder of store.openIds().flatMap((id) => (TaskId.safeParse(id).success ? store.folder(id) : []))) {
    const [backlog, item = folder] = isStandIn(folder) ? folder.above() : [];
    const worker = backlog && standInOf(item)?.worker;
    if (!backlog || !worker) continue;
    const stay = stays.get(`${backlog.id} ${worker}`) ?? { backlog, worker, items: [], tasks: [] };
    stays.set(`${backlog.id} ${worker}`, stay);
    if (!stay.items.some(({ id }) => id === item.id)) stay.items.push(item);
    for (const task of [item, folder]) if (!stay.tasks.some(({ id }) => id === task.id)) stay.tasks.push(task);
  }
  return [...stays.values()];
}

function ordersIn(folder: TaskFolder): Orders {
  const posted = folder.inbox.read();
  const stop = folder.stop();
  // What was sent after a cancel waits until that has been carried out, or the cancel would cover it too.
  const messages = posted
    .filter(({ at }) => !stop || at <= stop.at)
    .map(({ name, at, ...message }) => ({ name, message }));
  return {
    id: folder.id,
    messages,
    cancel: stop,
    isPaused: existsSync(folder.file('pause')),
    copied: copiedIn(folder),
  };
}

/** It is made under the family's lock, so that a message comes with the settings that its order wrote. */
function visitFor(family: Family, owner: string, { backlog, items, tasks }: Stay): Visit {
  const settings = backlog.settings();
  const { checks, protect, protectGlobs, amendments, limits, allowed, policy, pool } = settings;
  const { request, start } = requestOf(backlog);
  const sent = items.map((item) => {
    const { owner, result } = family.stateOf(item.id);
    if (result && !item.inbox.isEmpty()) renewChecks(item, maskOf(backlog, settings));
    const work = SentWork.parse(ItemSettings.parse(readRecord(item.file('settings.json'))));
    const { start: own = start, isRetired = false } = standInOf(item) ?? {};
    return { work, start: own, isNew: owner === undefined, isRetired };
  });
  const state = family.stateOf(backlog.id);
  const counted = items.filter(({ id }) => Object.values(state.children).includes(id));
  // An item that has ended is in the backlog's own count, and one that is open is added to it.
  const known = items.filter((item) => counted.includes(item) || family.stateOf(item.id).result);
  const hosts = policy.reach?.learned ?? [];
  return {
    about: 'visit',
    id: backlog.id,
    owner,
    run: pool?.run ?? '',
    request,
    terms: { checks, protect, protectGlobs, amendments, limits, allowed, hosts, bounds: pool?.bounds ?? {} },
    start,
    tip: state.tip ?? start,
    isPaused: backlog.pausedAt() !== undefined,
    usage: known.reduce((rest, { id }) => usageSince(family.spentBy(id).usage, rest), family.spentBy(backlog.id).usage),
    items: sent,
    orders: tasks.map(ordersIn),
  };
}

/** A guest may speak only of the items that it was asked about, and of the sub-tasks below them. */
function standInFor({ store }: Family, stay: Stay, { id, ancestors, goal }: TaskNews): TaskFolder | undefined {
  const item = stay.items.find((each) => each.id === (ancestors[0] ?? id));
  const folder = store.folder(id);
  const parent = store.folder(ancestors.at(-1) ?? id);
  const isBelow = (each: TaskFolder): boolean => [...each.above(), each].some((above) => above.id === item?.id);
  if (!item?.exists() || !isBelow(parent)) return undefined;
  if (folder.exists()) return isBelow(folder) ? folder : undefined;
  if (!id.startsWith(`${stay.backlog.id}.`)) return undefined;
  return store.create(
    { version: SETTINGS_VERSION, id, goal, ancestors, checks: [], protect: {}, workspace: '' },
    { fill: (path) => saveStandIn({ path }, { worker: stay.worker }) },
  );
}

function take(family: Family, backlog: string, folder: TaskFolder, news: TaskNews, visit: Visit): void {
  const restOf = (): string => {
    const { result, hold, resumption } = family.stateOf(folder.id);
    return JSON.stringify([result?.reason, hold, resumption, folder.inbox.isEmpty()]);
  };
  const before = restOf();
  // The journal comes first, or an item that has read a message would seem to have ended without it.
  addLines(folder, news);
  folder.inbox.remove(folder.inbox.read().filter(({ name }) => news.read.includes(name)));
  const hasEnded = !news.isOpen && family.stateOf(folder.id).result !== undefined;
  const { cancel } = visit.orders.find(({ id }) => id === folder.id) ?? {};
  const { isRetired = false } = visit.items.find(({ work }) => work.id === folder.id) ?? {};
  if (hasEnded && cancel?.at === folder.stop()?.at) folder.clearStop();
  if (hasEnded && folder.inbox.isEmpty()) folder.setPaused(false);
  if (restOf() !== before || hasEnded) family.wake(backlog);
  const isSettled = hasEnded && !folder.stop() && isRetired === (standInOf(folder)?.isRetired ?? false);
  if (isSettled) folder.markClosed();
  else folder.markOpen();
  if (isSettled) forgetIfEnded(folder);
}

function refuse(family: Family, { backlog, items, tasks }: Stay, id: string, refusal: string): void {
  const item = items.find((each) => each.id === id);
  if (!item?.exists()) return;
  saveStandIn(item, { refusal });
  for (const task of tasks.filter((each) => [...each.above(), each].some((above) => above.id === id))) {
    task.inbox.remove(task.inbox.read());
    task.markClosed();
  }
  family.wake(backlog.id);
}

export async function visitGuest(family: Family, ask: Ask, owner: string, stay: Stay): Promise<void> {
  const { backlog, worker } = stay;
  const visit = await backlog.exclusively(() => visitFor(family, owner, stay));
  const answer = await ask(worker, visit);
  if (!answer) return;
  const { tasks, refusals } = Visited.parse(answer.value);
  // The work comes before the news that it is done, so an item that is proved can land though its worker is down.
  for (const { id, commit } of tasks.filter(({ lines }) => lines))
    if (commit)
      await bring(ask, worker, backlog.settings(), commit, [visit.start, visit.tip]).catch((error) => {
        if (!(error instanceof UsageError)) throw error;
        console.error(`The work of ${id} cannot land. ${error.message}`);
      });
  failpoint('guest-visited');
  await backlog.exclusively(() => {
    // Sub-tasks come first, since an item's journal may say that it waits for one.
    const taken = tasks.map((news) => ({ news, folder: standInFor(family, stay, news) })).reverse();
    for (const { news, folder } of taken) if (folder) take(family, backlog.id, folder, news, visit);
    for (const { id, message } of refusals) refuse(family, stay, id, message);
  });
}
