/**
 * A backlog calls no model itself. It has a sub-task split its goal, and another review the whole, so that their calls are
 * retried, steered, held and paid for like any others.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import type { SubTaskSettings } from '../../config/sub-task-settings.js';
import { SETTINGS_VERSION } from '../../config/task-settings.js';
import { itemsIn } from '../../journal/backlog.js';
import type { TaskFolder } from '../../journal/folder.js';
import { hasOrders, restingResult } from '../../journal/status.js';
import { endingIn, readInbox } from '../../journal/steering.js';
import { idTaken } from '../../journal/store.js';
import type { StoredTask } from '../../journal/task.js';
import { failpoint } from '../../os/failpoint.js';
import { backstopMs, type Halt, waiting } from '../../protocol/halt.js';
import type { Draft, EntryOf } from '../../protocol/journal.js';
import type { Ending, TaskResult } from '../../protocol/task.js';
import type { OpenTask } from '../open-task.js';
import { waitWith } from './held.js';

export type OwnWork = Pick<SubTaskSettings, 'goal' | 'role' | 'brief' | 'reviewed' | 'images'>;

/** No item's id starts with "_". The name is also the sub-task's key among the backlog's children. */
const idOf = ({ settings }: StoredTask, name: string): string => `${settings.id}._${name}`;

/** The backlog sets a sub-task to work once each time that it begins or goes on after an ending. */
const sentKey = ({ state }: StoredTask, name: string): string => `_${name}.sent${state.resumption}`;

export const isFinished = ({ journal }: StoredTask, name: string): boolean => journal.has(`_${name}`);

export const SPLIT = 'split';

export const isSplitting = (task: StoredTask): boolean => task.settings.split === true && !isFinished(task, SPLIT);

export function ownTask(task: StoredTask, name: string): TaskFolder | undefined {
  return task.folder.others([idOf(task, name)]).find((folder) => folder.above()[0]?.id === task.settings.id);
}

/** Gives the result of a sub-task that has ended or needs a person. */
export function restOf({ task, tools }: OpenTask, name: string): TaskResult | undefined {
  const folder = ownTask(task, name);
  const orders = folder && hasOrders(folder);
  return orders && restingResult(folder, tools.family.stateOf(folder.id), orders);
}

/** Gives how the sub-task ended, unless the person has since told the backlog to go on. */
export function stopOf(open: OpenTask, name: string): Ending | undefined {
  const result = open.task.journal.has(sentKey(open.task, name)) ? restOf(open, name) : undefined;
  return result && result.stoppedBy !== 'needs_input' ? endingIn(result) : undefined;
}

function create({ task, tools }: OpenTask, id: string, work: OwnWork): void {
  const { store } = tools.family;
  if (store.folder(id).exists()) throw idTaken(id);
  const own = { ...work, id, checks: [], protect: {}, workspace: task.settings.workspace };
  const fill = (path: string): void =>
    work.images && fs.cpSync(task.folder.file('images'), join(path, 'images'), { recursive: true });
  // It is not marked open, so that the backlog's workflow starts it rather than the sweep.
  store.create({ ...own, version: SETTINGS_VERSION, ancestors: [task.settings.id] }, { open: false, fill });
}

/** A sub-task that had ended is given what the person has written to the backlog since. */
function resume(task: StoredTask, folder: TaskFolder): void {
  const endedAt = task.journal.last('result')?.seq ?? 0;
  const missed = itemsIn(task).messages.filter(({ seq }) => seq > endedAt);
  const text = missed.map((message) => message.text).join('\n\n');
  folder.markOpen();
  folder.inbox.post(text ? { type: 'message', text } : { type: 'resume' });
  folder.ring();
}

/** The caller holds the family's lock, so that the sub-task misses no message. */
async function setToWork(open: OpenTask, name: string, workNow: () => OwnWork): Promise<void> {
  const { task, tools } = open;
  const id = idOf(task, name);
  const key = sentKey(task, name);
  const folder = ownTask(task, name);
  if (folder && task.journal.has(key)) return;
  await readInbox(task);
  if (!folder) create(open, id, workNow());
  else if (tools.family.stateOf(id).result && folder.inbox.isEmpty()) resume(task, folder);
  failpoint('own-task-made');
  if (!task.journal.has(key)) await task.record({ type: 'delegated', key, action: `_${name}`, task: id });
}

/** Sees to it that the sub-task is at work, and says how the backlog waits for it. */
export function attend(open: OpenTask, name: string, workNow: () => OwnWork): Promise<Halt> {
  const { task, tools } = open;
  const id = idOf(task, name);
  return task.folder.exclusively(async () => {
    await setToWork(open, name, workNow);
    const rest = restOf(open, name);
    if (rest?.stoppedBy === 'needs_input') return waitWith(task, { ...rest, task: id });
    if (task.state.hold) await task.record({ type: 'resumed' });
    const isUnstarted = !rest && !tools.family.store.folder(id).isOpen();
    return waiting({ why: `sub-task ${id}`, ms: backstopMs(task.state.at), start: isUnstarted ? id : undefined });
  });
}

/** Makes the entry that finishes a sub-task, and moves what it spent into the backlog's count. */
export function finishing(
  { task, tools }: OpenTask,
  name: string,
  label: Pick<EntryOf<'action'>, 'name' | 'subject' | 'status'>,
): Draft {
  const id = idOf(task, name);
  const { usage } = tools.family.spentBy(id);
  const { workedMs: ms } = tools.family.stateOf(id);
  const place = { key: `_${name}`, parent: 'backlog', turn: 0, call: 0 };
  return {
    type: 'action',
    ...place,
    ...label,
    output: '',
    spent: { turns: 0, usage },
    ms,
    fingerprint: 0,
  };
}
