/**
 * This module deals with an activity that keeps throwing.
 * Temporal's retries get past a transient fault, but would hide a bug for ever, so they are limited.
 */

import { readInbox, WITH_PARENT } from '../journal/steering.js';
import { stopHosts } from '../model/agents/hosts.js';
import { isDiskFull } from '../os/files.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import type { Ending } from '../protocol/task.js';
import { withTotal } from '../protocol/usage.js';
import { oneLine } from '../text/strings.js';
import { announce, close } from './close.js';
import type { OpenTask } from './open-task.js';

/** With Temporal's back-off, this many tries take about six seconds. */
export const MOST_FAULTS = 7;

/**
 * These errors mean that the machine is short of something or that its disk is failing. They are retried without limit.
 */
const MACHINE_FAULTS = ['EIO', 'EROFS', 'ESTALE', 'ETIMEDOUT', 'EMFILE', 'ENFILE', 'ENOMEM', 'EAGAIN'];

export const isMachineFault = (error: unknown): boolean =>
  isDiskFull(error) || MACHINE_FAULTS.includes(codeOf(error) ?? '');

export function inWords(error: unknown): string {
  return isDiskFull(error)
    ? `The disk is full (${messageOf(error)}). Free some space, and the task goes on.`
    : messageOf(error);
}

/** Ends the task with the error's message. If `close` fails too, a bare result is journaled without it. */
export async function stopAfterFaults(open: OpenTask, activity: string, error: unknown): Promise<void> {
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
    if (isMachineFault(second)) throw second;
    await Promise.allSettled([tools.commands.stopAll(), stopHosts(task.folder.path)]);
    await Promise.allSettled(Object.values(task.state.children).map((child) => tools.family.close(child, WITH_PARENT)));
    task.folder.inbox.setAside();
    const unknown = { answer: '', checks: [], changedFiles: null, flags: [] };
    const usage = withTotal(tools.family.spentBy(id).usage);
    if (!task.state.result)
      await task.record({ type: 'result', id, ...ending, ...unknown, iterations: task.state.turn, usage });
    await announce(open).catch(() => task.folder.markClosed());
  }
}
