/**
 * This module takes in what people have asked of a task since it last looked: a stop, a pause, or the messages in its
 * inbox.
 */

import { ended, type Halt, waiting } from '../protocol/halt.js';
import type { Draft } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { checklist } from '../protocol/plan.js';
import type { TaskState } from '../protocol/state.js';
import type { Ending } from '../protocol/task.js';
import type { Posted } from './inbox.js';
import { notify } from './notify.js';
import { pauseMessage } from './status.js';
import type { StoredTask } from './task.js';

const RESUMED = 'The task was stopped, and has now been resumed. Go on from where you were.';
const NOT_WATCHED = 'GitHub is no longer watched.';
export const WAIT_FOR_PERSON = waiting({ why: 'needs_input' });

export const endingIn = ({ stoppedBy, reason, message }: Ending): Ending => ({ stoppedBy, reason, message });

export const WITH_PARENT: Ending = {
  stoppedBy: 'cancelled',
  reason: 'cancelled',
  message: 'Its parent task was stopped.',
};

export function endingOf({ state, folder }: StoredTask): Halt | undefined {
  const ending = state.result ?? folder.stop() ?? (folder.isCancelledAbove() ? WITH_PARENT : undefined);
  return ending && ended(endingIn(ending));
}

/** Makes the task wait for a person, and tells them. */
export async function hold(task: StoredTask, why: NonNullable<TaskState['hold']>, key?: string): Promise<Halt> {
  const { hold: held } = task.state;
  const isAlreadyHeld = held?.reason === why.reason && held.message === why.message && held.action === why.action;
  if (!isAlreadyHeld) await task.record({ type: 'hold', key, ...why });
  // A crash may have come between the hold and its notice.
  const isUntold = task.journal.entries.findLast(({ type }) => type === 'hold' || type === 'notified')?.type === 'hold';
  if (isUntold && why.reason !== 'paused')
    await notify(task, { stoppedBy: 'needs_input', reason: why.reason, message: why.message });
  return WAIT_FOR_PERSON;
}

/**
 * Says whether the task must stop or wait.
 * It is called before each model call and each action, and it also reloads the settings for them.
 */
export async function mustHalt(task: StoredTask): Promise<Halt | undefined> {
  const ending = endingOf(task);
  if (ending) return ending;
  await loadSettings(task);
  const paused = task.folder.pausedAt();
  if (paused) return hold(task, { reason: 'paused', message: pauseMessage(paused.id) });
  return task.state.hold && WAIT_FOR_PERSON;
}

/**
 * Returns the inbox's messages that are not in the journal yet. It removes those that are, which a crash left behind.
 */
export function unread(task: StoredTask): Posted[] {
  const messages = task.folder.inbox.read();
  const read = messages.filter(({ name }) => task.journal.has(keys.message(name)));
  if (read.length > 0) task.folder.inbox.remove(read);
  return messages.filter((message) => !read.includes(message));
}

/** Says whether the task ended before it saw this amendment, and in a way that the amendment may change. */
function overturnsEnding({ reopens }: Extract<Posted, { type: 'amend' }>, { result, amended }: TaskState): boolean {
  if (!result || !amended?.isAfterEnding || result.stoppedBy === 'cancelled') return false;
  return reopens === 'any' || reopens === result.stoppedBy;
}

function entriesFor(message: Posted, task: StoredTask): Draft[] {
  const key = keys.message(message.name);
  const { result, hold: held } = task.state;
  const hasReported = result !== undefined && 'isRelayed' in message && message.isRelayed;
  switch (message.type) {
    case 'amend': {
      const rechecksApproval = message.changesApproval && held?.reason === 'approval';
      return rechecksApproval || overturnsEnding(message, task.state) ? [{ type: 'resumed', key }] : [];
    }
    case 'compact':
      return [{ type: 'compact_requested', key, pending: true }];
    case 'github':
      return [
        { type: 'github', key, event: message.event, message: message.event === 'left' ? NOT_WATCHED : undefined },
      ];
    case 'items': {
      const { item } = message;
      const answered: Draft[] = item ? [{ type: 'item', key, event: 'answered', item: item.id, goal: item.goal }] : [];
      return [...(result || (held && !task.folder.pausedAt()) ? [{ type: 'resumed' as const }] : []), ...answered];
    }
    case 'decision': {
      const { action, approved, text } = message;
      // The reason for a denial becomes the action's result. A remark that comes with an approval becomes a message.
      const remark: Draft[] = approved && text && !result ? [{ type: 'message', text }] : [];
      return [...remark, { type: 'decision', key, action, approved, text }];
    }
    case 'resume':
      return hasReported ? [] : [{ type: 'resumed', key, text: result && task.state.turn > 0 ? RESUMED : undefined }];
    case 'message': {
      const goesOn = result ? !hasReported : held && !task.folder.pausedAt();
      return [
        ...(goesOn ? [{ type: 'resumed' as const }] : []),
        {
          type: 'message',
          key,
          text: message.text,
          images: message.images,
          isReturn: message.isReturn,
          mend: message.mend,
        },
      ];
    }
  }
}

/**
 * Reloads the settings, journals any new amendments, and returns whether anything changed.
 * An amendment voids an answer that was being judged by the old checks.
 */
export async function loadSettings(task: StoredTask): Promise<boolean> {
  const haveChanged = task.reloadSettings();
  const unjournaled = (task.settings.amendments ?? [])
    .map(({ text }, index): Draft => ({ type: 'message', text, amendment: index + 1 }))
    .slice(task.state.amended?.count ?? 0);
  if (unjournaled.length > 0) await task.record(...unjournaled);
  return haveChanged || unjournaled.length > 0;
}

/** Journals each message under its name, and only then removes it, so that it is read exactly once. */
export async function readInbox(task: StoredTask, messages = unread(task)): Promise<void> {
  if (messages.length === 0) return;
  // A message may come with new settings. They are read first, so that a new key is kept out of the journal too.
  await loadSettings(task);
  for (const message of messages) {
    const entries = task.journal.has(keys.message(message.name)) ? [] : entriesFor(message, task);
    if (entries.length > 0) await task.record(...entries);
  }
  await tellOfUndo(task);
  task.folder.inbox.remove(messages);
}

async function tellOfUndo(task: StoredTask): Promise<void> {
  const { state, folder } = task;
  const note = state.result || state.hold ? undefined : folder.undoNote();
  if (!note) return;
  const steps = state.plan.map((step, index) =>
    index < (note.keepSteps ?? Infinity) ? step : { ...step, tick: undefined },
  );
  const reopens = state.planned && steps.some(({ tick }, index) => tick !== state.plan[index]?.tick);
  const plan: Draft[] = reopens ? [{ type: 'plan', steps }] : [];
  await task.record(...plan, {
    type: 'message',
    text: reopens ? `${note.text}\nThe plan is now:\n${checklist(steps, { numbered: true })}` : note.text,
  });
  folder.noteUndo(undefined);
}

/**
 * Removes the `stop` file of a task that has ended.
 * The file stays if it cancels a follow-up that is still in the inbox.
 */
export function clearSpentStop(task: StoredTask): void {
  const stop = task.folder.stop();
  const mayReopen = (message: Posted): boolean => message.type !== 'amend' || message.reopens !== undefined;
  const cancelsMessage =
    stop?.stoppedBy === 'cancelled' && unread(task).some((message) => mayReopen(message) && message.at <= stop.at);
  if (stop && !cancelsMessage) task.folder.clearStop();
}

/** An activity calls this before it tells the workflow to sleep, to read the inbox and obey a pause or a stop first. */
export async function settle(task: StoredTask, halt: Halt): Promise<Halt> {
  if (halt.status !== 'waiting' || halt.wait.ms === undefined) return halt;
  if (!task.folder.stop()) await readInbox(task);
  return (await mustHalt(task)) ?? halt;
}
