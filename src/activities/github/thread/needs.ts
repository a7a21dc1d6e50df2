/** Finds what a family needs from a person: an answer, an approval, or a word after it has stopped. */
import { itemsText, readBacklog } from '../../../config/backlog/stored.js';
import { itemsIn } from '../../../journal/backlog.js';
import type { TaskFolder } from '../../../journal/folder.js';
import { itemTaskId } from '../../../journal/items.js';
import { linesBackwards } from '../../../journal/read.js';
import type { StoredTask } from '../../../journal/task.js';
import { fingerprint } from '../../../os/hash.js';
import { UsageError } from '../../../protocol/errors.js';
import type { Entry, EntryOf } from '../../../protocol/journal.js';
import { needsPerson } from '../../../protocol/tally.js';
import type { Proposal, Reason } from '../../../protocol/task.js';
import { openBelow, stateOf } from '../../../task/family.js';
import { isCutShort } from '../../../text/hunks.js';
import { isClipped, labelOf } from '../../../text/strings.js';
import { visible } from '../../../tools/approval.js';
import { writeItems } from '../../../tools/control/write-items.js';

/** This is an action as it is shown for approval. */
export interface Shown {
  id: string;
  name: string;
  why: string;
  text: string;
  language: 'text' | 'diff' | 'yaml';
  isCut: boolean;
}

export type Need = { key: string; task: string } & (
  | { kind: 'approval'; action: Shown }
  | { kind: 'question'; message: string }
  | { kind: 'stop'; reason: Reason; message: string }
);

/** A message, a pause or a new run lifts a hold for a moment, and what waited then waits again. */
const BETWEEN_HOLDS: Entry['type'][] = [
  'resumed',
  'message',
  'opened',
  'checkpoint',
  'hold',
  'notified',
  'warning',
  'github',
];

function holdOf(folder: TaskFolder, isHeld: boolean): EntryOf<'hold'> | undefined {
  for (const { entry } of linesBackwards(folder.journal)) {
    if (entry?.type === 'hold' && entry.reason !== 'paused') return entry;
    if (entry && !isHeld && !BETWEEN_HOLDS.includes(entry.type)) return undefined;
  }
  return undefined;
}

/** What is approved is the list as the person may since have edited it, and not as the model wrote it. */
function listOf(backlog: TaskFolder): Pick<Shown, 'text' | 'isCut'> {
  try {
    return { text: visible(itemsText(readBacklog(backlog.path)?.items ?? [])), isCut: false };
  } catch (error) {
    if (error instanceof UsageError) return { text: error.message, isCut: true };
    throw error;
  }
}

export function shownOf(proposal: Proposal, top: TaskFolder): Shown {
  const { id, name, why, text, diff } = proposal;
  if (name === writeItems.name) return { id, name: 'this list of items', why, language: 'yaml', ...listOf(top) };
  if (diff && !isCutShort(diff))
    return { id, name, why, language: 'diff', text: `${labelOf(proposal)}\n${diff}`, isCut: false };
  return { id, name, why, language: 'text', text, isCut: isClipped(text) };
}

function needOfHold(folder: TaskFolder, top: TaskFolder): Need[] {
  const { hold, result, turn, unanswered } = stateOf(folder);
  const entry = result || folder.stop() ? undefined : holdOf(folder, hold !== undefined && hold.reason !== 'paused');
  if (!entry) return [];
  const { reason, message, approval, seq } = entry;
  const task = folder.id;
  // Any other hold of a backlog repeats that of a task below it.
  if (folder.kind().is === 'backlog' && reason !== 'bad_backlog') return [];
  if (approval) {
    const action = shownOf(approval, top);
    return [{ key: `${action.id} ${fingerprint(action.text)}`, task, kind: 'approval', action }];
  }
  if (reason === 'question')
    return [{ key: `${task} ${turn}.${unanswered} ${fingerprint(message)}`, task, kind: 'question', message }];
  return [{ key: `${task} held ${seq}`, task, kind: 'stop', reason, message }];
}

function needsOfItems(task: StoredTask): Need[] {
  const rows = task.settings.isBacklog ? [...itemsIn(task).all.values()] : [];
  return rows.flatMap((row): Need[] => {
    const { id, seq, isOpen, reason, message = '' } = row;
    if (isOpen || !reason || reason === 'cancelled' || !needsPerson(row)) return [];
    return [{ key: `item ${id} ${seq}`, task: itemTaskId(task.settings.id, id), kind: 'stop', reason, message }];
  });
}

function needOfEnding({ state, settings }: StoredTask, hasAskedForItems: boolean): Need[] {
  if (!state.result) return [];
  const { stoppedBy, reason, message = '' } = state.result;
  const isAStop =
    (stoppedBy === 'guardrail' || stoppedBy === 'error') && !(reason === 'items_left' && hasAskedForItems);
  return isAStop ? [{ key: `ended ${state.resumption}`, task: settings.id, kind: 'stop', reason, message }] : [];
}

/** A sub-task that gives up has told its parent's model, and an attempt its contest, so neither needs a person for that. */
export function needsOf(task: StoredTask): Need[] {
  const { folder, state } = task;
  if (state.result?.stoppedBy === 'cancelled') return [];
  const held = [folder, ...openBelow(folder)].flatMap((each) => needOfHold(each, folder));
  const ofItems = needsOfItems(task);
  return [...held, ...ofItems, ...needOfEnding(task, ofItems.length > 0)];
}
