/** `cancel ID... [REASON]` tells the ids from the reason, and says what came of each cancel. */

import { stateName } from '../../client/words/format.js';
import type { AnyTask, Dogged, TaskResult } from '../../client.js';
import { UsageError } from '../../protocol/errors.js';
import { TASK_ID } from '../../protocol/task.js';
import { oneLine } from '../../text/strings.js';
import { connect, findAll } from '../connect.js';
import { tell } from '../output.js';

const TIMEOUT_MS = 15_000;

async function taskNamed(word: string, dogged: Dogged): Promise<AnyTask | undefined> {
  if (!TASK_ID.test(word)) return undefined;
  return dogged.find(word).catch((error) => (error instanceof UsageError ? undefined : Promise.reject(error)));
}

/**
 * The words after the first id are ids if each names a task, though a reason in quotes may come last.
 * Otherwise they are all the reason, and any tasks that they happen to name are returned as `spared`.
 */
async function splitIdsAndReason(
  words: string[],
  dogged: Dogged,
): Promise<{ ids: string[]; reason?: string; spared: AnyTask[] }> {
  const quoted = /\s/.test(words.at(-1) ?? '') ? words.at(-1) : undefined;
  const bare = quoted ? words.slice(0, -1) : words;
  const named = await Promise.all(bare.map((word) => taskNamed(word, dogged)));
  // A plain word that only begins an id, as "stuck" begins "stuck-build", is more likely a reason.
  const areIds = bare.every((word, at) => named[at] && (named[at].id === word || /\d/.test(word)));
  if (areIds) return { ids: bare, reason: quoted, spared: [] };
  return { ids: [], reason: words.join(' '), spared: named.filter((task) => task !== undefined) };
}

/**
 * Waits for the first ending after the entry `after`.
 * A `stopped` event counts too, since a task with a message waiting goes on without a `result`.
 */
async function endingAfter(
  task: AnyTask,
  after: number,
): Promise<Pick<TaskResult, 'stoppedBy' | 'reason'> | undefined> {
  for await (const event of task.events({ after, signal: AbortSignal.timeout(TIMEOUT_MS) }))
    if (event.type === 'stopped' || event.type === 'result') return event;
  return undefined;
}

/** Returns what to tell the person. */
async function cancelOne(task: AnyTask, reason: string | undefined): Promise<string> {
  const { id } = task;
  const isLocal = 'undo' in task;
  const before = await task.status();
  const wasOpen = await task.cancel(reason);
  if (before.isWatching)
    return `Task ${id} no longer watches GitHub, where all stays as it is. To watch again: dogged resume ${id}`;
  const ending = (!wasOpen && before.result) || (await endingAfter(task, before.seq).catch(() => undefined));
  if (!ending)
    return isLocal
      ? `The commands of ${id} are stopped. The worker has yet to record that.`
      : `Task ${id} stops when its worker gets the order.`;
  const isCancelled = ending.stoppedBy === 'cancelled';
  if (isCancelled && isLocal && task.status().stoppedBy === null)
    return `Cancelled ${id}, but a later message has started it again. It is running now.`;
  if (wasOpen && isCancelled) return `Cancelled ${id}. To go on: dogged resume ${id}`;
  const ended = `Task ${id} had already ended (${stateName({ state: ending.stoppedBy, reason: ending.reason })}).`;
  const wasAtWorkBelow = wasOpen && before.subTasks.some(({ stoppedBy }) => stoppedBy === null);
  return wasAtWorkBelow ? `${ended} What was still at work under it is cancelled.` : ended;
}

export async function cancel(id: string, words: string[], flags: { reason?: string }): Promise<number> {
  const dogged = connect();
  const { ids, reason, spared } =
    flags.reason === undefined
      ? await splitIdsAndReason(words, dogged)
      : { ids: words, reason: flags.reason, spared: [] };
  const tasks = await findAll([id, ...ids], dogged);
  for (const line of await Promise.all(tasks.map((task) => cancelOne(task, reason)))) tell(line);
  if (flags.reason === undefined && reason && !/\s/.test(reason))
    tell(`"${oneLine(reason, 100)}" was taken as the reason.`);
  for (const other of spared) {
    const { stoppedBy } = await other.status();
    if (stoppedBy === null || stoppedBy === 'needs_input')
      tell(`Task ${other.id} is still open. To cancel it too: dogged cancel ${other.id}`);
  }
  return 0;
}
