/** What people have asked of a task since it last looked: to stop, to pause, or to read its inbox. */

import type { OpenTask } from '../activities/open-task.js';
import { RESUMED } from '../agent/nudges.js';
import type { Halt } from '../protocol/halt.js';
import type { Draft, TaskState } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { checklist } from '../protocol/plan.js';
import type { Ending } from '../protocol/task.js';
import type { Posted } from './inbox.js';
import { notify } from './notify.js';

export function endingOf(task: OpenTask): { ending: Ending } | undefined {
  const ending = task.state.result ?? task.folder.stop();
  return ending && { ending: { stoppedBy: ending.stoppedBy, reason: ending.reason, message: ending.message } };
}

/** Makes the task wait for a person, and tells them. */
export async function hold(task: OpenTask, why: NonNullable<TaskState['hold']>, key?: string): Promise<Halt> {
  const { hold: held } = task.state;
  if (held?.reason !== why.reason || held.message !== why.message || held.action !== why.action) {
    await task.record({ type: 'hold', key, ...why });
    if (why.reason !== 'paused')
      await notify(task, { stoppedBy: 'needs_input', reason: why.reason, message: why.message });
  }
  return { wait: { why: 'needs_input' } };
}

/** Asked at each boundary: before a model call, and before an action starts. */
export async function mustHalt(task: OpenTask): Promise<Halt | undefined> {
  const ending = endingOf(task);
  if (ending) return ending;
  if (task.folder.isPaused()) {
    return hold(task, { reason: 'paused', message: `Paused. To go on: dogged resume ${task.rootId}` });
  }
  return task.state.hold && { wait: { why: 'needs_input' } };
}

/** The letters that are not in the journal yet. Those that are, a crash left behind, and they go now. */
export function unread(task: OpenTask): Posted[] {
  const letters = task.folder.inbox.read();
  const read = letters.filter(({ name }) => task.journal.has(keys.letter(name)));
  if (read.length > 0) task.folder.inbox.remove(read);
  return letters.filter((letter) => !read.includes(letter));
}

function entriesFor(letter: Posted, task: OpenTask): Draft[] {
  const key = keys.letter(letter.name);
  const { result, hold: held } = task.state;
  switch (letter.type) {
    case 'compact':
      return [{ type: 'compact_requested', key, pending: true }];
    case 'decision': {
      const { action, approved, text } = letter;
      // A reason for a denial is the action's result. With an approval it is a message.
      const remark: Draft[] = approved && text && !result ? [{ type: 'message', text }] : [];
      return [...remark, { type: 'decision', key, action, approved, text }];
    }
    case 'resume':
      return [{ type: 'resumed', key, text: result && task.state.turn > 0 ? RESUMED : undefined }];
    case 'message': {
      const goesOn = result || (held && !task.folder.isPaused());
      return [
        ...(goesOn ? [{ type: 'resumed' as const }] : []),
        { type: 'message', key, text: letter.text, images: letter.images },
      ];
    }
  }
}

/** Journals each letter under its name, and only then removes it, so that it is read exactly once. */
export async function readLetters(task: OpenTask, letters = unread(task)): Promise<void> {
  if (letters.length === 0) return;
  // A letter may come with new settings. They are read first, so that a new key is kept out of the journal too.
  task.settings = task.folder.settings();
  for (const letter of letters) {
    if (!task.journal.has(keys.letter(letter.name))) await task.record(...entriesFor(letter, task));
  }
  await tellOfUndo(task);
  task.folder.inbox.remove(letters);
}

async function tellOfUndo(task: OpenTask): Promise<void> {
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
export function clearSpentStop(task: OpenTask): void {
  const stop = task.folder.stop();
  const cancelsLetter = stop?.stoppedBy === 'cancelled' && unread(task).some(({ at }) => at < stop.at);
  if (stop && !cancelsLetter) task.folder.clearStop();
}

/** An effect that is about to sleep is at a boundary: it takes in the inbox, and obeys a pause or a stop. */
export async function settle(task: OpenTask, halt: Halt): Promise<Halt> {
  if (!('wait' in halt) || halt.wait.ms === undefined) return halt;
  if (!task.folder.stop()) await readLetters(task);
  return (await mustHalt(task)) ?? halt;
}
