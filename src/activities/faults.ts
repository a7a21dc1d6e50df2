/** What is done when an activity throws. Temporal retries it, which mends a passing fault and would hide a bug for ever. */
import { readInbox } from '../journal/steering.js';
import { isDiskFull } from '../os/files.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import type { Ending } from '../protocol/task.js';
import { withTotal } from '../protocol/usage.js';
import { oneLine } from '../text/strings.js';
import { announce, close } from './close.js';
import type { OpenTask } from './open-task.js';

/** With Temporal's back-off, this many tries take about six seconds. */
export const MOST_FAULTS = 7;

/** The machine is short of something, or its disk is unwell. That is waited out, however long it takes. */
const OF_THE_MACHINE = ['EIO', 'EROFS', 'ESTALE', 'ETIMEDOUT', 'EMFILE', 'ENFILE', 'ENOMEM', 'EAGAIN'];

export const isOfTheMachine = (error: unknown): boolean =>
  isDiskFull(error) || OF_THE_MACHINE.includes(codeOf(error) ?? '');

export function inWords(error: unknown): string {
  return isDiskFull(error)
    ? `The disk is full (${messageOf(error)}). Free some space, and the task goes on.`
    : messageOf(error);
}

/** Ends the task with the error's message, even if the fault is in the usual way of ending. */
export async function stopFor(open: OpenTask, activity: string, error: unknown): Promise<void> {
  const { task, tools } = open;
  const { id } = task.settings;
  const ending: Ending = {
    stoppedBy: 'error',
    reason: 'internal_error',
    message: `dogged failed ${MOST_FAULTS} times in a row in its "${activity}" step: ${oneLine(messageOf(error), 1000)}\nThe work so far is kept. To try again: dogged resume ${id}`,
  };
  try {
    // A message that was left in the inbox would start the task again, straight into the same fault.
    await readInbox(task);
    await close(open, ending);
  } catch (second) {
    if (isOfTheMachine(second)) throw second;
    await tools.commands.stopAll().catch(() => {});
    const unknown = { answer: '', checks: [], changedFiles: null, flags: [] };
    const usage = withTotal(tools.family.spentBy(id).usage);
    await task.record({ type: 'result', id, ...ending, ...unknown, iterations: task.state.turn, usage });
    await announce(open);
  }
}
