/** What people have asked of a task since it last looked: to stop, to pause, or to read its inbox. */

import { ended, type Halt, waiting } from '../protocol/halt.js';
import type { Draft, TaskState } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { checklist } from '../protocol/plan.js';
import type { Ending } from '../protocol/task.js';
import type { Posted } from './inbox.js';
import { notify } from './notify.js';
import type { StoredTask } from './task.js';

const RESUMED = 'The task was stopped, and has now been resumed. Go on from where you were.';
const FOR_A_PERSON = waiting({ why: 'needs_input' });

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
  if (held?.reason !== why.reason || held.message !== why.message || held.action !== why.action) {
    await task.record({ type: 'hold', key, ...why });
    if (why.reason !== 'paused')
      await notify(task, { stoppedBy: 'needs_input', reason: why.reason, message: why.message });
  }
  return FOR_A_PERSON;
}

/** Asked at each boundary: before a model call, and before an action starts. What follows has the latest settings. */
export async function mustHalt(task: StoredTask): Promise<Halt | undefined> {
  const ending = endingOf(task);
  if (ending) return ending;
  await loadSettings(task);
  const paused = task.folder.pausedAt();
  if (paused) return hold(task, { reason: 'paused', message: `Paused. To go on: dogged resume ${paused.id}` });
  return task.state.hold && FOR_A_PERSON;
}

/** The messages that are not in the journal yet. Those that are, a crash left behind, and they go now. */
export function unread(task: StoredTask): Posted[] {
  const messages = task.folder.inbox.read();
  const read = messages.filter(({ name }) => task.journal.has(keys.message(name)));
  if (read.length > 0) task.folder.inbox.remove(read);
  return messages.filter((message) => !read.includes(message));
}

/** Whether the task ended before it had heard of this amendment, and in a way that the amendment may change. */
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
      const weighsAgain = message.changesApproval && held?.reason === 'approval';
      return weighsAgain || overturnsEnding(message, task.state) ? [{ type: 'resumed', key }] : [];
    }
    case 'compact':
      return [{ type: 'compact_requested', key, pending: true }];
    case 'decision': {
      const { action, approved, text } = message;
      // A reason for a denial is the action's result. With an approval it is a message.
      const remark: Draft[] = approved && text && !result ? [{ type: 'message', text }] : [];
      return [...remark, { type: 'decision', key, action, approved, text }];
    }
    case 'resume':
      return hasReported ? [] : [{ type: 'resumed', key, text: result && task.state.turn > 0 ? RESUMED : undefined }];
    case 'message': {
      const goesOn = result ? !hasReported : held && !task.folder.pausedAt();
      return [
        ...(goesOn ? [{ type: 'resumed' as const }] : []),
        { type: 'message', key, text: message.text, images: message.images },
      ];
    }
  }
}

/** Says whether they have changed. If they were amended, an answer that was being judged by the old checks is void. */
export async function loadSettings(task: StoredTask): Promise<boolean> {
  const haveChanged = task.reloadSettings();
  const untold = (task.settings.amendments ?? [])
    .map(({ text }, index): Draft => ({ type: 'message', text, amendment: index + 1 }))
    .slice(task.state.amended?.count ?? 0);
  if (untold.length > 0) await task.record(...untold);
  return haveChanged || untold.length > 0;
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

/** A task that has ended has obeyed its stop file, unless that cancels a follow-up which is still in the inbox. */
export function clearSpentStop(task: StoredTask): void {
  const stop = task.folder.stop();
  const mayReopen = (message: Posted): boolean => message.type !== 'amend' || message.reopens !== undefined;
  const cancelsMessage =
    stop?.stoppedBy === 'cancelled' && unread(task).some((message) => mayReopen(message) && message.at <= stop.at);
  if (stop && !cancelsMessage) task.folder.clearStop();
}

/** An effect that is about to sleep is at a boundary: it takes in the inbox, and obeys a pause or a stop. */
export async function settle(task: StoredTask, halt: Halt): Promise<Halt> {
  if (halt.status !== 'waiting' || halt.wait.ms === undefined) return halt;
  if (!task.folder.stop()) await readInbox(task);
  return (await mustHalt(task)) ?? halt;
}
